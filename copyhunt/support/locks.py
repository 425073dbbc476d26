"""File locks."""

import fcntl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other processes and threads from working on `path` at the same time."""
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def locked_if_free(path: Path, keep_waiting: Callable[[], bool] = bool) -> Iterator[bool]:
    with open(f"{path}.lock", "w") as lock:
        yield wait_for_lock(lock.fileno(), keep_waiting)


def wait_for_lock(descriptor: int, keep_waiting: Callable[[], bool]) -> bool:
    """Tries again for as long as `keep_waiting`, which should pause, returns True."""
    while not try_lock(descriptor):
        if not keep_waiting():
            return False
    return True


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
