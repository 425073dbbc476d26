"""Theoretical occupancy: the share of a multiprocessor's warps that a kernel's blocks can fill."""

from math import ceil, prod
from typing import NamedTuple

from copyhunt.model.trace import GpuLimits, Launches

_WARP = 32
_REGISTER_FILES = 4  # a warp's registers all lie in one of them
_REGISTER_UNIT = 256


class Occupancy(NamedTuple):
    share: float
    limited_by: str  # block size, registers or shared memory


def occupancy(launches: Launches, limits: GpuLimits) -> Occupancy:
    warps, most_warps = ceil(prod(launches.block) / _WARP), limits.threads // _WARP
    blocks = {"block size": min(most_warps // warps, limits.blocks)}
    if registers := _round_up(launches.registers * _WARP, _REGISTER_UNIT):
        warps_in_a_file = limits.registers // _REGISTER_FILES // registers
        blocks["registers"] = warps_in_a_file * _REGISTER_FILES // warps
    # Volta and Turing, which reserve nothing, hand shared memory out in larger units.
    unit = 128 if limits.reserved_shared_bytes else 256
    if shared := _round_up(launches.shared_bytes + limits.reserved_shared_bytes, unit):
        blocks["shared memory"] = limits.shared_bytes // shared
    limit = min(blocks, key=blocks.__getitem__)
    return Occupancy(blocks[limit] * warps / most_warps, limit)


def _round_up(size: int, unit: int) -> int:
    return ceil(size / unit) * unit
