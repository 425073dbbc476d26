"""What two revisions asked of the GPU. A runner explains a slowdown from it, and drops it."""

from dataclasses import dataclass, field
from typing import Literal

from copyhunt.model.report import Metric

# A trace covers one call of a subject, or all of a benchmark command.
Scope = Literal["call", "command"]
ActivityKind = Literal["transfer", "wait", "allocation", "module_load", "timer"]
Counters = dict[str, float]  # the hardware's, over one launch


@dataclass(frozen=True)
class Launches:
    """Those of one kernel that were all alike."""

    name: str
    count: float
    seconds: float  # of them all
    grid: tuple[int, ...]
    block: tuple[int, ...]
    registers: int
    shared_bytes: int
    local_bytes: int | None = None  # both come from its cubin, if that is known
    code: str | None = None  # a digest of its machine code

    @property
    def seconds_each(self) -> float:
        return self.seconds / self.count


@dataclass(frozen=True)
class Activity:
    """The copies in one direction, the memsets, or the calls of one function of CUDA's."""

    kind: ActivityKind
    name: str
    count: float
    seconds: float
    bytes: float = 0


@dataclass(frozen=True)
class Trace:
    launches: tuple[Launches, ...] = ()  # in the order in which they first ran
    activities: tuple[Activity, ...] = ()
    host_seconds: float = 0  # between the calls to CUDA
    lead_seconds: float = 0  # the part of that before a call's first launch
    streams: int = 1


@dataclass(frozen=True)
class Instruction:
    text: str  # with no addresses or register numbers
    place: str | None = None  # FILE:LINE


@dataclass(frozen=True)
class GpuLimits:
    """All but the first are those of one multiprocessor."""

    multiprocessors: int
    threads: int
    blocks: int
    registers: int
    shared_bytes: int
    reserved_shared_bytes: int  # which the driver takes for each block


@dataclass(frozen=True)
class Slowdown:
    """What the timed rounds measured. Of a command's cases, the first is the worst."""

    cases: tuple[str, ...]
    scope: Scope
    metric: Metric
    ratio: float
    added_seconds: float = 0  # in one call


@dataclass(frozen=True)
class Recording:
    slowdown: Slowdown
    before: Trace
    after: Trace
    limits: GpuLimits
    listings: dict[str, tuple[Instruction, ...]] = field(default_factory=dict)  # by code
    why_no_listings: str | None = None
    # By a kernel's name, for the launches of it that took the most time.
    counters_before: dict[str, Counters] = field(default_factory=dict)
    counters_after: dict[str, Counters] = field(default_factory=dict)
    why_no_counters: str | None = None
