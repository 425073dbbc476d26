"""Lets one job use a device at a time."""

import os
import platform
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from copyhunt.home import cache_folder
from copyhunt.runners.machine.devices import Device
from copyhunt.runners.machine.process import CancelledError
from copyhunt.runners.machine.supervisor import held_by_supervisors
from copyhunt.runners.progress import Progress
from copyhunt.support.locks import locked_if_free, wait_for_lock

_FOLDER = "/tmp"  # not TMPDIR, which Slurm and shells set for each job or user
_WAITING_FOR_GPU, _WAITING_TO_TIME = "waiting for the GPU", "waiting for another job's timing"


@contextmanager
def holding(device: Device, progress: Progress, cancelled: threading.Event) -> Iterator[None]:
    """Holds a GPU against all the users of the machine."""
    with holding_if_free(device, _until_cancelled(_WAITING_FOR_GPU, progress, cancelled)):
        progress(_WAITING_FOR_GPU, 1, 1)
        yield


@contextmanager
def holding_if_free(device: Device, keep_waiting: Callable[[], bool] = bool) -> Iterator[bool]:
    if device.uuid is None:
        yield True
        return
    lock = _open(f"{_FOLDER}/copyhunt-{device.uuid}.lock")
    try:
        with held_by_supervisors(lock):
            yield wait_for_lock(lock, keep_waiting)
    finally:
        os.close(lock)


@contextmanager
def timing_lock(device: Device, progress: Progress, cancelled: threading.Event) -> Iterator[None]:
    """Jobs may check side by side on the host, but they are timed in turn."""
    # A cluster's machines may share a home, and each of them has a host and a cuda:0.
    path = cache_folder("locks") / (device.uuid or f"{platform.node()}-{device.name}")
    with locked_if_free(path, _until_cancelled(_WAITING_TO_TIME, progress, cancelled)):
        progress(_WAITING_TO_TIME, 1, 1)
        yield


def _until_cancelled(
    stage: str, progress: Progress, cancelled: threading.Event
) -> Callable[[], bool]:
    def keep_waiting() -> bool:
        progress(stage, 0, 1)
        if cancelled.wait(0.2):
            raise CancelledError
        return True

    return keep_waiting


def _open(path: str) -> int:
    flags = os.O_RDONLY | os.O_NOFOLLOW
    try:
        lock = os.open(path, flags | os.O_CREAT | os.O_EXCL)
    except FileExistsError:  # Linux refuses O_CREAT on another user's file in /tmp
        return os.open(path, flags)
    os.fchmod(lock, 0o444)
    return lock
