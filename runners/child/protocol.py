"""The messages between a runner and its child process."""

from dataclasses import dataclass, field
from typing import Any, Literal

from copyhunt.model.case import Case
from copyhunt.model.report import Fault
from copyhunt.model.summaries import CaseSummary
from copyhunt.runners.operators.base import Operator, Unjudged

Library = Literal["numpy", "cupy", "torch"]
# image: one block with canaries. exact: one allocation of exactly the right size for each buffer.
# end, start: that edge of each buffer lies against unmapped memory.
Placement = Literal["image", "exact", "end", "start"]
CallCheck = Literal["stream_order", "leak"]  # asked with no case, each plants its own faults

READY = 0  # the number of the reply that a child sends unasked, once it has its array library
SEPARATING_KERNEL = "hold"  # it ends a case's launches in the profiler's log
PLANTED_PREFIX = "copyhunt_planted"
LEAK_SECONDS = 30  # the longest that a subject which may leak is called for


@dataclass(frozen=True)
class Setup:
    operator: Operator[Any]
    library: Library
    root: str | None  # the checkout
    on_gpu: bool
    harness_code: str | None  # the harness's own kernels, or on the host its planted fault
    memory_bytes: int
    sanitizer: str | None = None  # asan, or a compute-sanitizer tool
    import_paths: tuple[str, ...] = ()
    is_watched: bool = False  # by a tool that follows only the process that it started

    @property
    def can_fork(self) -> bool:
        return not (self.on_gpu and self.is_watched)


@dataclass(frozen=True)
class Request:
    action: Literal[
        "import",
        "start",
        "load",
        "expect",
        "check",
        "call",
        "plant",
        "time",
        "trace",
        "count",
        "list_members",
        "list_unsanitized",
        "script_data",
        "end",
        CallCheck,
    ]
    case: Case | None = None
    placement: Placement = "image"


@dataclass(frozen=True)
class Reply:
    # unavailable: the harness could not do its part, which says nothing about the subject.
    status: Literal["done", "unsupported", "skipped", "unavailable"] = "done"
    reason: str = ""
    faults: tuple[Fault, ...] = ()
    # Whether the process can no longer be trusted, as after an error that ruins a CUDA context.
    restart: bool = False
    becomes_parent: bool = False  # forks of this process answer from now on
    details: dict[str, str] = field(default_factory=dict)
    call_times: tuple[float, ...] = ()
    device_times: tuple[float, ...] = ()
    memcpy_times: tuple[float, ...] = ()
    bytes_moved: int = 0
    unjudged: Unjudged = field(default_factory=Unjudged)
    summary: CaseSummary | None = None
