"""Puts a built checkout back as its build left it.

A build holds its own path, so each job cannot be given a copy. A listing taken after the build has
every file's mode, size and times, among them the time of change that no program can set. Whatever
is not in the listing is deleted, and what differs is restored from a copy. Large files and the
virtual environment are not copied, so a change to one of those means a new build.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from copyhunt.support.untrusted_folders import remove

STATE = ".git/copyhunt"  # in .git, so that no build takes any of it for source
VENV = ".git/venv"
CACHES = f"{STATE}/caches"  # what this commit's own code compiled as it ran; it is kept
BUILD_TEMPORARY = f"{STATE}/tmp"

Listing = dict[str, list[int | str]]  # by path: the mode, and a link's target or a file's stamp

_LARGEST_COPIED = 32 << 20


def copies_of(folder: Path) -> Path:
    return folder.with_suffix(".pristine")


def save(folder: Path) -> Listing:
    listing = {}
    for name, entry in _walk(folder):
        listing[name] = _describe(entry)
        is_small = entry.is_file(follow_symlinks=False) and entry.stat().st_size <= _LARGEST_COPIED
        if is_small and not name.startswith(f"{VENV}/"):
            (copy := copies_of(folder) / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(entry.path, copy)
    return listing


def restore(folder: Path, listing: Listing) -> Listing:
    """Returns the listing of the restored folder. Raises OSError if it has to be built anew."""
    intact = set()
    for name, entry in _walk(folder):
        if listing.get(name) == _describe(entry):
            intact.add(name)
        else:
            remove(Path(entry.path))
    restored = dict(listing)
    for name in sorted(listing.keys() - intact):  # a folder comes before what it holds
        path, (mode, *details) = folder / name, listing[name]
        if stat.S_ISDIR(int(mode)):
            path.mkdir()
            path.chmod(stat.S_IMODE(int(mode)))
        elif stat.S_ISLNK(int(mode)):
            path.symlink_to(str(details[0]))
        else:
            shutil.copy2(copies_of(folder) / name, path)
            restored[name] = _describe(path)
    if CACHES in intact and stat.S_ISDIR(int(listing[CACHES][0])):
        _unlock(folder / CACHES)
    return restored


def _walk(folder: Path, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """It follows no link, and goes into a folder only if the caller has left it there."""
    for entry in list(os.scandir(folder / prefix)):
        name = prefix + entry.name
        yield name, entry
        if entry.is_dir(follow_symlinks=False) and name != CACHES and os.path.exists(entry.path):
            yield from _walk(folder, f"{name}/")


def _describe(path: os.PathLike[str]) -> list[int | str]:
    facts = os.lstat(path)
    if stat.S_ISDIR(facts.st_mode):
        return [facts.st_mode]
    if stat.S_ISLNK(facts.st_mode):
        return [facts.st_mode, os.readlink(path)]
    return [facts.st_mode, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns]


def _unlock(caches: Path) -> None:
    """PyTorch waits for ever on the lock of a compile that was stopped."""
    for parent, _, names in os.walk(caches):
        if "lock" in names:
            os.unlink(os.path.join(parent, "lock"))
