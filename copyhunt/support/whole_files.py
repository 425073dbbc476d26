"""Writes a file wholly or not at all, so that a full disk never costs the old one."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from copyhunt.support.errors import MachineError

_UTF8: dict[str, Any] = {"encoding": "utf-8", "errors": "surrogateescape"}


@contextmanager
def writing_whole(path: Path, newline: str = "") -> Iterator[TextIO]:
    """Yields a draft in UTF-8, which takes the file's place when the block ends."""
    try:
        if _can_be_replaced(path):
            with _draft_of(path.resolve(), newline) as file:
                yield file
        else:
            with path.open("w", **_UTF8, newline=newline) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise MachineError(f"cannot write {path}: {error.strerror}") from error


def write_whole(path: Path, text: str, newline: str = "") -> None:
    with writing_whole(path, newline) as file:
        file.write(text)


@contextmanager
def _draft_of(path: Path, newline: str) -> Iterator[TextIO]:
    draft = path.with_name(f".copyhunt-{secrets.token_hex(8)}.draft")
    try:
        with draft.open("x", **_UTF8, newline=newline) as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        _put_in_place(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _put_in_place(draft: Path, path: Path) -> None:
    try:
        draft.replace(path)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        shutil.copyfile(draft, path)  # a file that is mounted into a container cannot be replaced


def _can_be_replaced(path: Path) -> bool:
    """Not /dev/stdout, a pipe, or a file in a read-only folder."""
    if not path.exists():
        return True
    is_stream = not path.is_file() or path.absolute().parts[1] in ("dev", "proc")
    return not is_stream and os.access(path.resolve().parent, os.W_OK)
