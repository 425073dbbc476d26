"""Lets the user who runs the service use it from that machine, with no token to copy."""

import os
import platform
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from copyhunt.home import private_folder


def read_owners_token() -> str | None:
    with suppress(FileNotFoundError):
        return _file("token").read_text().strip()
    return None


def write_owners_token(secret: str) -> None:
    _file("token").touch(0o600)
    _file("token").write_text(f"{secret}\n")


@contextmanager
def announcing(addresses: Iterable[str]) -> Iterator[None]:
    """Says that this process serves at these addresses, so that the token may be sent there."""
    (path := _file(f"{platform.node()}@{os.getpid()}")).write_text("\n".join(addresses))
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


def owners_token_for(server: str) -> str | None:
    """None unless a living service of this user has that address. Another could keep the token."""
    address = server.rstrip("/").replace("://localhost:", "://127.0.0.1:")
    for path in _file("token").parent.iterdir():
        machine, _, process = path.name.rpartition("@")
        with suppress(OSError):  # it has ended, and its number may be another user's by now
            if machine == platform.node() and address in path.read_text().split():
                os.kill(int(process), 0)
                return read_owners_token()
    return None


def _file(name: str) -> Path:
    return private_folder("owner") / name
