"""Reads a GPU's state through NVML. It never changes a setting."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol, TypeVar

import psutil

from copyhunt.runners.machine.devices import Device
from copyhunt.support.threads import repeating

T = TypeVar("T")

_SM_CLOCK, _MEMORY_CLOCK = 1, 2
_POWER_CAP = 0x4  # usual under load, so it counts only with a low clock
_SLOWDOWNS = {0x8: "a hardware slowdown", 0x60: "heat", 0x80: "a power brake"}
_LOWEST_CLOCK_SHARE = 0.75
_LOOK_SECONDS = 0.5

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_DRIVER_FILES = ("nvidiactl", "dxg")  # in /dev, on Linux and in WSL


class Nvml(Protocol):
    NVMLError: type[Exception]

    def __getattr__(self, name: str) -> Any: ...


class GpuWatch:
    """Does nothing on the host, and where NVML cannot be read."""

    def __init__(self, device: Device, nvml: Nvml | None = None) -> None:
        self._nvml = nvml or (_load() if device.is_gpu else None)
        self._device = device
        self._handle = self._read(lambda n: n.nvmlDeviceGetHandleByUUID(device.uuid))
        # A MIG slice has its own processes, but shares the clocks of the whole GPU.
        self._board = self._handle
        if self._handle is not None and device.is_mig_slice:
            self._board = self._read(
                lambda n: n.nvmlDeviceGetDeviceHandleFromMigDeviceHandle(self._handle)
            )
        self._clocks: list[int] = []
        self._most_processes = 0
        self._at_start: set[int] = set()
        self._started_ahead: set[int] = set()
        self.disturbance: str | None = None

    def environment(self) -> dict[str, str]:
        if self._handle is None:
            unwatched = {"nvml": "unavailable, so disturbed rounds go unnoticed"}
            return unwatched if self._device.is_gpu else {}
        memory = self._read(lambda n: n.nvmlDeviceGetClockInfo(self._board, _MEMORY_CLOCK))
        facts = {
            "driver_version": self._read(lambda n: n.nvmlSystemGetDriverVersion()),
            "memory_clock": f"{memory} MHz" if memory else None,
            "sm_clock": f"{min(self._clocks)} to {max(self._clocks)} MHz" if self._clocks else None,
            "other_processes": str(self._most_processes),
        }
        return {name: str(value) for name, value in facts.items() if value}

    @contextmanager
    def starting_ours(self) -> Iterator[None]:
        """Processes that appear in here were there before a round, yet may be our own."""
        before = self._processes()
        yield
        self._started_ahead = self._processes() - before

    def start_round(self) -> None:
        self._at_start, self.disturbance = self._processes() - self._started_ahead, None

    def look(self) -> None:
        """Between two measurements where that can be done, so that NVML disturbs none."""
        if self._handle is None:
            return
        # Ours are counted before and after, since one may start or end while NVML is read.
        ours = own_gpu_processes(self._device)
        listed = self._processes()
        ours |= own_gpu_processes(self._device)
        others = self._count_others(listed, ours)
        self._most_processes = max(self._most_processes, others)
        if others:
            self.disturbance = self.disturbance or "another process used the GPU"
        elif ours:  # the clocks of an idle GPU say nothing about the round
            self.disturbance = self.disturbance or self._throttling()

    def _count_others(self, listed: set[int], ours: set[int]) -> int:
        if listed & ours:
            return len(listed - ours)
        # In a container NVML's ids are not ours. Each process of ours then explains one newcomer.
        newcomers = listed - self._at_start
        return len(listed & self._at_start) + max(0, len(newcomers) - len(ours))

    def _throttling(self) -> str | None:
        handle = self._board
        reasons = self._read(lambda n: n.nvmlDeviceGetCurrentClocksThrottleReasons(handle)) or 0
        clock = self._read(lambda n: n.nvmlDeviceGetClockInfo(handle, _SM_CLOCK)) or 0
        highest = self._read(lambda n: n.nvmlDeviceGetMaxClockInfo(handle, _SM_CLOCK)) or 0
        if clock:
            self._clocks.append(clock)
        causes = [cause for mask, cause in _SLOWDOWNS.items() if reasons & mask]
        if reasons & _POWER_CAP and 0 < clock < _LOWEST_CLOCK_SHARE * highest:
            causes.append("its power limit")
        return f"the GPU was throttled by {causes[0]}" if causes else None

    def _processes(self) -> set[int]:
        if self._handle is None:
            return set()
        listed = self._read(lambda n: n.nvmlDeviceGetComputeRunningProcesses(self._handle))
        return {process.pid for process in listed or ()}

    def _read(self, query: Callable[[Nvml], T]) -> T | None:
        if self._nvml:
            with suppress(self._nvml.NVMLError):  # not every GPU answers every query
                return query(self._nvml)
        return None


@contextmanager
def looking_meanwhile(look: Callable[[], None]) -> Iterator[None]:
    """For a command, which does not tell us when it is between two measurements."""
    with repeating((look, _LOOK_SECONDS)):
        yield
    look()


def _load() -> Nvml | None:
    with suppress(ImportError):
        import pynvml

        with suppress(pynvml.NVMLError):
            pynvml.nvmlInit()
            library: Nvml = pynvml
            return library
    return None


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
