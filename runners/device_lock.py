"""Lets one job hold a GPU at a time, among all the users of a machine."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from copyhunt.locks import try_lock
from copyhunt.runners.devices import Device
from copyhunt.runners.process import CancelledError
from copyhunt.runners.progress import Progress

_FOLDER = "/tmp"  # not TMPDIR, which Slurm and shells set for each job or user
_WAITING = "waiting for the GPU"


@contextmanager
def holding(device: Device, progress: Progress, cancelled: threading.Event) -> Iterator[None]:
    if device.uuid is None:
        yield
        return
    lock = _open(f"{_FOLDER}/copyhunt-{device.uuid}.lock")
    try:
        while not try_lock(lock):
            progress(_WAITING, 0, 1)
            if cancelled.wait(0.2):
                raise CancelledError
        progress(_WAITING, 1, 1)
        yield
    finally:
        os.close(lock)


def _open(path: str) -> int:
    flags = os.O_RDONLY | os.O_NOFOLLOW
    try:
        lock = os.open(path, flags | os.O_CREAT | os.O_EXCL)
    except FileExistsError:  # Linux refuses O_CREAT on another user's file in /tmp
        return os.open(path, flags)
    os.fchmod(lock, 0o444)
    return lock
