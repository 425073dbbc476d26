"""The bytes that hold a timing: little-endian doubles, many times quicker than JSON.

levels:  the RoundStats of the calls (rounds, mean, variance, typical); then the device's, if any.
samples: the number of call rounds and of device rounds; each round's length; all the samples.
"""

import struct
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

from copyhunt.analysis.timing_verdicts import RoundStats
from copyhunt.model.report import Rounds

STATS_BYTES = 64  # with those of the device. A LevelSet pads the others with zeros.


def pack_stats(call: RoundStats, device: RoundStats | None) -> bytes:
    numbers = [call.rounds, call.mean, call.variance, call.typical]
    if device:
        numbers += [device.rounds, device.mean, device.variance, device.typical]
    return _pack(numbers)


def unpack_stats(data: bytes) -> tuple[RoundStats, RoundStats | None]:
    n = _unpack(data)
    device = RoundStats(int(n[4]), n[5], n[6], n[7]) if len(n) > 4 and n[4] else None
    return RoundStats(int(n[0]), n[1], n[2], n[3]), device


def pack_samples(call: Rounds, device: Rounds) -> bytes:
    rounds = (*call, *device)
    return b"".join(map(_pack, ((len(call), len(device), *map(len, rounds)), *rounds)))


def unpack_samples(data: bytes) -> tuple[Rounds, Rounds]:
    numbers = _unpack(data)
    calls, start = int(numbers[0]), 2 + int(numbers[0] + numbers[1])
    edges = accumulate(map(int, numbers[2:start]), initial=start)
    rounds = tuple(numbers[first:last] for first, last in pairwise(edges))
    return rounds[:calls], rounds[calls:]


def _pack(numbers: Sequence[float]) -> bytes:
    return _layout(len(numbers)).pack(*numbers)


def _unpack(data: bytes) -> tuple[float, ...]:
    return _layout(len(data) // 8).unpack(data)


@lru_cache
def _layout(count: int) -> struct.Struct:
    return struct.Struct(f"<{count}d")
