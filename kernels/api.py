"""`foreach_copy` and `plan`."""

import os
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeVar

from .arrays.dtypes import warn_of_lost_imaginary_parts
from .arrays.libraries import libraries_of, library_of
from .arrays.reading import current_stream_of
from .arrays.tensors import (
    bump_versions,
    is_intercepted,
    is_intercepted_in_python,
    refuse_what_autograd_forbids,
    torch_tensors,
)
from .backends.cuda_driver import check
from .backends.nvrtc import architecture_number
from .one_shot.native import native_for
from .planning.pairs import as_lists, read_pairs
from .schedule import Schedule
from .signature import Watch, signature_of

Arrays = TypeVar("Arrays", bound=Sequence[Any])

_DEFAULT_ARCH = os.environ.get("COPYHUNT_ARCH") or None

# The schedules of the lists that foreach_copy planned last, newest first. They hold no arrays.
_recent: deque[tuple[object, Schedule]] = deque(maxlen=16)


class Plan:
    """A validated and compiled foreach copy of fixed arrays, which it keeps alive."""

    def __init__(
        self, dsts: Sequence[Any], srcs: Sequence[Any], *, arch: str | None = None
    ) -> None:
        self._dsts, self._srcs = as_lists(dsts, srcs)
        self._arch = _number_of(arch)
        self._tensors = torch_tensors(self._dsts)
        self._has_tensors = "torch" in libraries_of(self._dsts + self._srcs)
        if self._has_tensors and is_intercepted():
            raise TypeError(
                "foreach_copy: a plan cannot be made while PyTorch's operations are traced or "
                "intercepted; make it beforehand, or call foreach_copy"
            )
        self._watch = Watch(self._dsts, self._srcs)
        self._prepare()

    @property
    def launches(self) -> int:
        """Kernel launches in one run."""
        return self._schedule.launches

    @property
    def table_bytes(self) -> int:
        """Memory held for the launch tables."""
        return self._schedule.table_bytes

    def run(self) -> None:
        """Copies the sources' present values, on the current stream.

        If an array has other memory or another layout by now, the copy is planned again.
        """
        if self._has_tensors and (_is_being_compiled() or is_intercepted_in_python()):
            foreach_copy(self._dsts, self._srcs)
            return
        signature, are_fit = self._watch.look()
        if not are_fit and _leave_to_torch(self._dsts, self._srcs):
            return
        if signature != self._signature:
            self._prepare()
        self._schedule.run()
        bump_versions(self._tensors)

    def explain(self) -> str:
        """One line for each pair: its route, and why."""
        return "\n".join(self._schedule.explain())

    def _prepare(self) -> None:
        self._schedule, self._owners = _schedule(self._dsts, self._srcs, self._arch)
        self._signature, _ = self._watch.look()
        if self._schedule.drops_imaginary_parts:
            warn_of_lost_imaginary_parts()


def plan(dsts: Sequence[Any], srcs: Sequence[Any], *, arch: str | None = None) -> Plan:
    """Prepares `foreach_copy(dsts, srcs)` to be run many times. Writes nothing."""
    return Plan(dsts, srcs, arch=arch)


def foreach_copy(
    dsts: Arrays, srcs: Sequence[Any], non_blocking: bool = False, *, arch: str | None = None
) -> Arrays:
    """Does what `for d, s in zip(dsts, srcs): d.copy_(s)` does in PyTorch, and returns `dsts`.

    A copy within a GPU never waits and one to or from the host always does, whatever
    `non_blocking` is. `arch`, such as "sm_70", runs an older GPU's code path as PTX.
    """
    dst_list, src_list = as_lists(dsts, srcs)
    if _is_being_compiled():
        from .through_torch import copy_in_graph

        copy_in_graph(dst_list, src_list)
    else:
        _copy(dst_list, src_list, _number_of(arch))
    return dsts


def _copy(dsts: list[Any], srcs: list[Any], arch: int) -> None:
    library = library_of(dsts[0])
    native = None if library == "torch" and is_intercepted_in_python() else native_for(library)
    left_over = native.copy_once(dsts, srcs, arch) if native else (0, 0)
    if left_over is None:
        return
    launched, status = left_over
    check(status)
    signature, are_fit = native.describe(dsts, srcs) if native else (None, False)
    key: object = (library, launched, signature, arch) if are_fit else None
    # Only plain arrays are fit, and native code launches only dtypes that we know.
    is_known_fit = launched or _recall(key)
    if is_known_fit or not _leave_to_torch(dsts, srcs):
        if key is None and (signature_in_python := signature_of(dsts + srcs)):
            key = (library, 0, signature_in_python, arch)
        _copy_by_schedule(dsts[launched:], srcs[launched:], arch, key)


def _leave_to_torch(dsts: list[Any], srcs: list[Any]) -> bool:
    """Has PyTorch copy the list if our kernel must not, and says whether it did."""
    if "torch" not in libraries_of(dsts + srcs):
        return False
    from .through_torch import copy_through_torch, needs_torch

    refuse_what_autograd_forbids(dsts, srcs)
    if not needs_torch(dsts + srcs):
        return False
    copy_through_torch(dsts, srcs)
    return True


def _number_of(arch: str | None) -> int:
    arch = arch or _DEFAULT_ARCH
    return architecture_number(arch) if arch else 0


def _copy_by_schedule(dsts: list[Any], srcs: list[Any], arch: int, key: object) -> None:
    schedule = _recall(key)
    if schedule is None:
        schedule, _owners = _schedule(dsts, srcs, arch)
        if key and not schedule.has_temporaries:
            _recent.appendleft((key, schedule))
    if schedule.drops_imaginary_parts:
        warn_of_lost_imaginary_parts()
    schedule.run()
    bump_versions(torch_tensors(dsts))


def _recall(key: object) -> Schedule | None:
    for position, entry in enumerate(tuple(_recent)):
        if entry[0] == key:
            if position:
                with suppress(ValueError, IndexError):  # another thread moved it
                    _recent.remove(entry)
                _recent.appendleft(entry)
            return entry[1]
    return None


def _schedule(dsts: list[Any], srcs: list[Any], arch: int) -> tuple[Schedule, list[object]]:
    pairs, owners = read_pairs(dsts, srcs)
    return Schedule(pairs, current_stream_of(dsts + srcs), arch), owners


def _is_being_compiled() -> bool:
    """Whether `torch.compile` is tracing us, in code that it can trace and with no need of it."""
    if not _is_torch_imported():
        return False
    import torch

    return bool(torch.compiler.is_dynamo_compiling())


def _is_torch_imported() -> bool:
    return "torch" in sys.modules


# As torch.compiler.assume_constant_result does. Some versions fail to trace sys.modules.
_is_torch_imported._dynamo_marked_constant = True  # type: ignore[attr-defined]
