"""The [subject] table of copyhunt.toml."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_SET_BY_RUNNER = ("COPYHUNT_ARCH", "COPYHUNT_CHILD", "COPYHUNT_DEVICE", "CUDA_VISIBLE_DEVICES")

CALLABLE = re.compile(r"[^\W\d]\w*(\.\w+)*:[^\W\d]\w*(\.\w+)*")


@dataclass(frozen=True)
class SubjectConfig:
    entry: str = ""  # the project's foreach copy, if it has one
    arrays: Literal["auto", "numpy", "cupy", "torch"] = "auto"
    prepare: str | None = None
    build: str | None = None
    python: str | None = None
    reads_arch: bool = False
    skip: tuple[str, ...] = ()
    install: tuple[str, ...] = ()
    import_paths: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        for key, name in (("entry", self.entry or None), ("prepare", self.prepare)):
            if name is not None and not CALLABLE.fullmatch(name):
                raise ValueError(f'{key} must look like "module:function", not {name!r}')
        for key, paths in (("install", self.install), ("import_paths", self.import_paths)):
            for path in paths:
                _check_path(key, path)
        for name, value in self.env.items():
            _check_variable(name, value)


def _check_path(key: str, path: str) -> None:
    """A path outside the checkout would give every revision the same code."""
    is_outside = path.startswith(("/", "~")) or ".." in PurePosixPath(path).parts
    if is_outside or not path or not path.isprintable() or ":" in path or path.startswith("-"):
        raise ValueError(f"{key} takes paths from the repository's root, not {path!r}")


def _check_variable(name: str, value: str) -> None:
    if not _VARIABLE.fullmatch(name) or "\0" in value:
        raise ValueError(f"env: {name!r} cannot be an environment variable")
    if name in _SET_BY_RUNNER:
        raise ValueError(f"env: {name} is set by the runner")
