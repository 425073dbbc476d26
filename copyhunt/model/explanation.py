"""Why a case got slower, as a report keeps it."""

from dataclasses import dataclass
from typing import Literal

Reason = Literal[
    "launches",
    "tensor_cores",
    "async_copies",
    "bank_conflicts",
    "uncoalesced",
    "divergence",
    "special_functions",
    "memory_traffic",
    "spills",
    "double_precision",
    "access_width",
    "occupancy",
    "division",
    "atomics",
    "barriers",
    "grid",
    "instructions",
    "kernel",  # it is new, or slower for a cause that was not found
    "transfers",
    "waits",
    "allocations",
    "module_loads",
    "streams",
    "host",
    "none",  # nothing in the traces differs
    "not_traced",
]


@dataclass(frozen=True)
class KernelSide:
    """If its launches differ, all but the first three are those that took the most time."""

    name: str
    launches: float
    seconds: float
    grid: tuple[int, ...]
    block: tuple[int, ...]
    registers: int
    local_bytes: int | None
    shared_bytes: int
    occupancy: float


@dataclass(frozen=True)
class KernelRow:
    before: KernelSide | None
    after: KernelSide | None
    share: float = 0  # of the slowdown
    diff: tuple[str, ...] = ()  # of its machine code, in the unified format


@dataclass(frozen=True)
class Tally:
    count: float = 0
    seconds: float = 0


@dataclass(frozen=True)
class ActivityRow:
    name: str
    before: Tally
    after: Tally


@dataclass(frozen=True)
class Explanation:
    cases: tuple[str, ...]
    reason: Reason  # the one that the summary leads with
    summary: str
    details: tuple[str, ...] = ()  # further sentences
    scope: Literal["call", "command"] = "call"  # what its counts and times cover
    kernels: tuple[KernelRow, ...] = ()
    activities: tuple[ActivityRow, ...] = ()
