"""How many of a job's processes may be on its device at once."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from copyhunt.runners.machine.cgroup import usable_cpus, usable_memory_bytes
from copyhunt.runners.machine.devices import Device

_MOST_WAITING = 8  # each holds a context, which takes about half a GiB of the GPU's memory
_MOST_LANES, _CPUS_A_LANE, _BYTES_A_LANE = 4, 4, 16 << 30

_stop_holder_of: dict[str, Callable[[], None]] = {}


def checks_at_once(device: Device) -> int:
    return 1 if device.is_exclusive else usable_cpus()


def loads_at_once(device: Device) -> int:
    """Importing PyTorch and making a context take far longer than a round of timing does."""
    return min(checks_at_once(device), _MOST_WAITING) if device.is_gpu else 1


def lanes_on(device: Device) -> int:
    """How many operators, or parts of one operator's values check, are taken at once.

    A check keeps a core busy and the GPU mostly idle. Each lane has as much memory as a small V100.
    """
    memory = min(device.memory_bytes, usable_memory_bytes())
    lanes = min(_MOST_LANES, checks_at_once(device) // _CPUS_A_LANE, memory // _BYTES_A_LANE)
    return max(1, lanes)


class GpuTurns:
    """A readers-writer lock, by which one thread can have the GPU to itself for a while."""

    def __init__(self) -> None:
        self._entrance = threading.RLock()
        self._changed = threading.Condition()
        self._sharing = 0

    @contextmanager
    def shared(self) -> Iterator[None]:
        with self._entrance, self._changed:
            self._sharing += 1
        try:
            yield
        finally:
            with self._changed:
                self._sharing -= 1
                self._changed.notify_all()

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Within the block, only this thread can enter `shared`."""
        with self._entrance:
            with self._changed:
                self._changed.wait_for(lambda: not self._sharing)
            yield


def make_room(device: Device, stop: Callable[[], None]) -> None:
    """Before a process starts. On an exclusive GPU, it stops the one that started last.

    `stop` ends the new process when the next one's turn comes, and may be called after its end.
    """
    if not device.is_exclusive:
        return
    if stop_holder := _stop_holder_of.get(device.name):
        stop_holder()
    _stop_holder_of[device.name] = stop
