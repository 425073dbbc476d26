"""Keeps checkouts, builds and compiled kernels within a size, dropping the longest unused."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from copyhunt.git.repository import key_of
from copyhunt.home import cache_folder
from copyhunt.kernels.backends.compile_cache import cache_path
from copyhunt.runners.workspace.pristine import copies_of
from copyhunt.support.errors import InputError
from copyhunt.support.locks import try_lock
from copyhunt.support.untrusted_folders import remove

_DEFAULT_GIB = 20


def use_mark(folder: Path) -> Path:
    """The file whose lock is held while the folder is in use, and whose time is its last use."""
    return Path(f"{folder}.used")


@contextmanager
def in_use(folder: Path) -> Iterator[None]:
    with use_mark(folder).open("w+") as mark:  # on NFS, a shared lock needs a readable file
        fcntl.flock(mark, fcntl.LOCK_SH)
        os.utime(mark.fileno())
        yield


def limit_bytes() -> int:
    text = os.environ.get("COPYHUNT_CACHE_GIB") or _DEFAULT_GIB
    with suppress(ValueError, OverflowError):
        if (size := int(float(text) * 2**30)) >= 0:
            return size
    raise InputError(f"{text!r} is not a number of GiB", "COPYHUNT_CACHE_GIB")


def trim_caches() -> None:
    """What a job is using stays, whatever the limit."""
    folders = [
        *(path for path in cache_folder("checkouts").glob("*/*") if not path.suffix),
        *cache_folder("asan").iterdir(),
        *cache_folder("shared").iterdir(),
        cache_path(),
    ]
    entries = [
        (_last_use(folder), _size(folder) + _size(copies_of(folder)), folder)
        for folder in folders
        if folder.is_dir()
    ]
    excess = sum(size for _, size, _ in entries) - limit_bytes()
    for _, size, folder in sorted(entries):
        if excess > 0 and remove_if_idle(folder):
            excess -= size


def remove_if_idle(folder: Path) -> bool:
    # Kernels and sanitizer builds are shared by every job, which holds the whole cache for them.
    is_checkout = folder.parent.parent == cache_folder("checkouts")
    with use_mark(folder if is_checkout else cache_folder()).open("a") as mark:
        if not try_lock(mark.fileno()):
            return False
        if folder == cache_path():  # a user names this folder, so only our own files go
            for file in folder.glob(f"{'[0-9a-f]' * 32}.*"):
                file.unlink(missing_ok=True)
        else:
            with suppress(OSError):
                remove_build(folder)
    return True


def remove_files_of(address: str) -> None:
    """A repository's mirror, checkouts, builds and compiler caches."""
    key = key_of(address)
    for kind in ("mirrors", "checkouts", "shared"):
        for path in cache_folder(kind).glob(f"{key}*"):
            remove(path)
    remove(cache_folder("modules"))  # named by their text, and written again when needed


def remove_build(folder: Path) -> None:
    for path in (folder.with_suffix(".built"), copies_of(folder), folder):
        remove(path)


def _last_use(folder: Path) -> float:
    with suppress(OSError):
        return os.path.getmtime(use_mark(folder))
    return float("inf")  # shared, so it goes last


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_blocks * 512
    return total
