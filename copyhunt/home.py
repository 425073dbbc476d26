"""Where state lives."""

import os
from pathlib import Path

from copyhunt.errors import InputError


def home() -> Path:
    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    path = Path(os.environ.get("COPYHUNT_HOME") or f"{data}/copyhunt").expanduser().absolute()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot use {path}: {error.strerror}", "COPYHUNT_HOME") from error
    return path


def cache_folder(*names: str) -> Path:
    """A folder whose contents can be deleted at any time when no run is in progress."""
    path = home().joinpath("cache", *names)
    path.mkdir(parents=True, exist_ok=True)
    return path
