"""Compiled kernels on disk, shared safely between processes."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path


class CompileError(RuntimeError):
    """No suitable compiler was found, or it refused the source."""


def cached(inputs: object, suffix: str, build: Callable[[Path], None]) -> Path:
    """The file that `build` writes. `inputs` is all that affects it: source, flags, compiler."""
    digest = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:32]
    path = cache_path() / f"{digest}{suffix}"
    if not os.path.exists(path) and not _can_write(path.parent):
        path = Path(_temporary_folder().name) / path.name
    if not os.path.exists(path):
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch) / path.name
            build(draft)
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            draft.replace(path)  # atomic: no process ever sees half a file
    return path


def cache_path() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("COPYHUNT_KERNEL_CACHE") or f"{caches}/copyhunt").absolute()


def _can_write(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK)


@cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="copyhunt-kernels-")
