"""`foreach_copy` and `plan`."""

import os
import warnings
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from .arrays import library_of
from .autograd import bump_versions, refuse_if_recorded, requires_grad, torch_tensors
from .nvrtc import architecture_number
from .pairs import Pair, as_lists, read_pairs
from .schedule import Schedule
from .signature import libraries_of, signature_of
from .streams import CurrentStream, cupy_stream, torch_stream
from .view import HOST

_DEFAULT_ARCH = os.environ.get("COPYHUNT_ARCH") or None

# The schedules of the lists that foreach_copy saw last, newest first. They hold no arrays.
_recent: deque[tuple[object, Schedule]] = deque(maxlen=16)


class Plan:
    """A validated and compiled foreach copy of fixed arrays, which it keeps alive."""

    def __init__(
        self, dsts: Sequence[Any], srcs: Sequence[Any], *, arch: str | None = None
    ) -> None:
        self._dsts, self._srcs = as_lists(dsts, srcs)
        self._schedule, self._owners = _schedule(self._dsts, self._srcs, arch or _DEFAULT_ARCH)
        self._tensors = torch_tensors(self._dsts, libraries_of(self._dsts))
        self._parameters = list(filter(requires_grad, self._tensors))
        _warn_of_lost_parts(self._schedule)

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


def foreach_copy(dsts: Sequence[Any], srcs: Sequence[Any], *, arch: str | None = None) -> None:
    """Does what `for d, s in zip(dsts, srcs): d.copy_(s)` does in PyTorch, in one launch.

    `arch`, such as "sm_70", runs an older GPU's code path as PTX.
    """
    dsts, srcs = as_lists(dsts, srcs)
    arch = arch or _DEFAULT_ARCH
    arrays = dsts + srcs
    libraries = libraries_of(arrays)
    signature = signature_of(arrays, libraries)
    key = (signature, arch)
    schedule = _recall(key) if signature else None
    if schedule is None:
        schedule, _owners = _schedule(dsts, srcs, arch)
        if signature and not schedule.has_temporaries:
            _recent.appendleft((key, schedule))
    _warn_of_lost_parts(schedule)
    tensors = torch_tensors(dsts, libraries)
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


def _schedule(dsts: list[Any], srcs: list[Any], arch: str | None) -> tuple[Schedule, list[object]]:
    if arch:
        architecture_number(arch)
    pairs, owners = read_pairs(dsts, srcs)
    return Schedule(pairs, _stream_owner(pairs, dsts, srcs), arch), owners


def _stream_owner(pairs: list[Pair], dsts: list[Any], srcs: list[Any]) -> CurrentStream:
    """PyTorch's current stream if any of its tensors is on a GPU, else CuPy's."""
    for pair, *arrays in zip(pairs, dsts, srcs, strict=True):
        for view, array in zip(pair, arrays, strict=True):
            if view.device != HOST and library_of(array) == "torch":
                return torch_stream
    return cupy_stream


def _warn_of_lost_parts(schedule: Schedule) -> None:
    if schedule.drops_imaginary_parts:
        # Attributed to this line, so that Python's default filter shows it once in a process.
        message = "foreach_copy: casting complex values to real discards the imaginary part"
        warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=1)
