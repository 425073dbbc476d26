"""`foreach_copy` and `plan`."""

import os
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from .arrays.autograd import bump_versions, refuse_if_recorded, requires_grad, torch_tensors
from .arrays.dtypes import warn_of_lost_imaginary_parts
from .arrays.reading import current_stream_of, library_of
from .backends.cuda_driver import check
from .backends.nvrtc import architecture_number
from .one_shot.native import native_for
from .planning.pairs import as_lists, read_pairs
from .schedule import Schedule
from .signature import signature_of

_DEFAULT_ARCH = os.environ.get("COPYHUNT_ARCH") or None

# The schedules of the lists that foreach_copy planned last, newest first. They hold no arrays.
_recent: deque[tuple[object, Schedule]] = deque(maxlen=16)


class Plan:
    """A validated and compiled foreach copy of fixed arrays, which it keeps alive."""

    def __init__(
        self, dsts: Sequence[Any], srcs: Sequence[Any], *, arch: str | None = None
    ) -> None:
        self._dsts, self._srcs = as_lists(dsts, srcs)
        self._schedule, self._owners = _schedule(self._dsts, self._srcs, _number_of(arch))
        self._tensors = torch_tensors(self._dsts)
        self._parameters = list(filter(requires_grad, self._tensors))
        if self._schedule.drops_imaginary_parts:
            warn_of_lost_imaginary_parts()

    @property
    def launches(self) -> int:
        """Kernel launches in one run."""
        return self._schedule.launches

    @property
    def table_bytes(self) -> int:
        """Memory held for the launch tables."""
        return self._schedule.table_bytes

    def run(self) -> None:
        """Copies the sources' present values, on the current stream."""
        refuse_if_recorded(self._parameters, self._dsts)
        self._schedule.run()
        bump_versions(self._tensors)

    def explain(self) -> str:
        """One line for each pair: its route, and why."""
        return "\n".join(self._schedule.explain())


def plan(dsts: Sequence[Any], srcs: Sequence[Any], *, arch: str | None = None) -> Plan:
    """Prepares `foreach_copy(dsts, srcs)` to be run many times. Writes nothing."""
    return Plan(dsts, srcs, arch=arch)


def foreach_copy(
    dsts: Sequence[Any], srcs: Sequence[Any], non_blocking: bool = False, *, arch: str | None = None
) -> None:
    """Does what `for d, s in zip(dsts, srcs): d.copy_(s)` does in PyTorch.

    A copy within a GPU never waits and one to or from the host always does, whatever
    `non_blocking` is. `arch`, such as "sm_70", runs an older GPU's code path as PTX.
    """
    dsts, srcs = as_lists(dsts, srcs)
    if _is_being_traced():
        from .torch_operator import traced_copy

        traced_copy(dsts, srcs, arch)
        return

    number, library = _number_of(arch), library_of(dsts[0])
    copy_once = native_for(library)
    if copy_once is None:
        _copy_by_schedule(dsts, srcs, number, signature_of(dsts + srcs))
    elif left_over := copy_once(dsts, srcs, number):
        launched, status, signature = left_over
        check(status)
        key = (library, launched, signature) if signature else None
        _copy_by_schedule(dsts[launched:], srcs[launched:], number, key)


def _number_of(arch: str | None) -> int:
    arch = arch or _DEFAULT_ARCH
    return architecture_number(arch) if arch else 0


def _copy_by_schedule(dsts: list[Any], srcs: list[Any], arch: int, signature: object) -> None:
    key = (signature, arch)
    schedule = _recall(key) if signature else None
    if schedule is None:
        schedule, _owners = _schedule(dsts, srcs, arch)
        if signature and not schedule.has_temporaries:
            _recent.appendleft((key, schedule))
    if schedule.drops_imaginary_parts:
        warn_of_lost_imaginary_parts()
    tensors = torch_tensors(dsts)
    refuse_if_recorded(tensors, dsts)
    schedule.run()
    bump_versions(tensors)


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


def _is_being_traced() -> bool:
    """Whether `torch.compile` is tracing us, in code that it can trace and with no need of it."""
    if not _is_torch_imported():
        return False
    import torch

    return bool(torch.compiler.is_dynamo_compiling())


def _is_torch_imported() -> bool:
    return "torch" in sys.modules


# As torch.compiler.assume_constant_result does. Some versions fail to trace sys.modules.
_is_torch_imported._dynamo_marked_constant = True  # type: ignore[attr-defined]
