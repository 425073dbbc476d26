"""How many of a job's processes may be on its device at once."""

from collections.abc import Callable

from copyhunt.runners.machine.cgroup import usable_cpus
from copyhunt.runners.machine.devices import Device

_MOST_WAITING = 8  # each holds a context, which takes about half a GiB of the GPU's memory

_stop_holder_of: dict[str, Callable[[], None]] = {}


def checks_at_once(device: Device) -> int:
    return 1 if device.is_exclusive else usable_cpus()


def loads_at_once(device: Device) -> int:
    """Importing PyTorch and making a context take far longer than a round of timing does."""
    return min(checks_at_once(device), _MOST_WAITING) if device.is_gpu else 1


def make_room(device: Device, stop: Callable[[], None]) -> None:
    """Before a process starts. On an exclusive GPU, it stops the one that started last.

    `stop` ends the new process when the next one's turn comes, and may be called after its end.
    """
    if not device.is_exclusive:
        return
    if stop_holder := _stop_holder_of.get(device.name):
        stop_holder()
    _stop_holder_of[device.name] = stop
