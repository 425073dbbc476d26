"""Finds the processes of ours that may be on a GPU."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from copyhunt.runners.machine.devices import Device

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_DRIVER_FILES = ("nvidiactl", "dxg")  # in /dev, on Linux and in WSL


def own_gpu_processes(device: Device) -> set[int]:
    """The ids of our descendants that were given this GPU and have started to use it."""
    given, found = device.environment()[_VISIBLE], set()
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, OSError):
            if _is_exiting(child) or (
                child.environ().get(_VISIBLE) == given and _has_called_the_driver(child)
            ):
                found.add(child.pid)
    return found


def _is_exiting(child: psutil.Process) -> bool:
    """A process loses its memory first, and NVML lists it until its context has gone too."""
    return child.memory_info().vms == 0


def _has_called_the_driver(child: psutil.Process) -> bool:
    """Having loaded its library is no sign of that, since importing PyTorch does so."""
    for descriptor in Path(f"/proc/{child.pid}/fd").iterdir():
        with suppress(FileNotFoundError):  # closed meanwhile
            if os.path.basename(os.readlink(descriptor)) in _DRIVER_FILES:
                return True
    return False
