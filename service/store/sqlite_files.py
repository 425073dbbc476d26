"""Keeps a SQLite store private, whole in its one file, and on one machine at a time."""

import platform
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from secrets import token_hex

from copyhunt.support.errors import InputError, MachineError
from copyhunt.support.file_systems import network_file_system

_BEAT_SECONDS, _SILENT_SECONDS = 20, 300


class StoreInUseError(MachineError):
    """Another machine has the store open."""


@contextmanager
def sqlite_file_in_use(path: Path) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            if network_file_system(path):
                stack.enter_context(_on_this_machine_alone(path))
            _make_private(path)
        except OSError as error:
            raise InputError(f"cannot open the store {path}: {error.strerror}") from None
        yield
        _empty_the_log(path)


def _make_private(path: Path) -> None:
    """It holds repositories' passwords. SQLite gives a new log the mode of the store's file."""
    if not path.exists():  # closing a descriptor would drop this process's locks on the file
        path.touch(0o600)
    for file in (path, Path(f"{path}-wal"), Path(f"{path}-shm")):
        with suppress(FileNotFoundError, PermissionError):  # it is another user's
            file.chmod(0o600)


def _empty_the_log(path: Path) -> None:
    """So that a copy of the file has all the data, even while another process keeps it open."""
    address = f"{path.absolute().as_uri()}?mode=rw"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as connection:
        connection.execute("PRAGMA wal_checkpoint(PASSIVE)")


@contextmanager
def _on_this_machine_alone(path: Path) -> Iterator[None]:
    """SQLite's log needs memory that all its users share, so two machines would corrupt it.

    File locks do not reach across machines on every such file system. So each process leaves a
    mark and then looks for others: of two that start at once, at least one sees the other.
    """
    folder, machine = Path(f"{path}-users"), platform.node()
    folder.mkdir(mode=0o700, exist_ok=True)
    (mark := folder / f"{machine}@{token_hex(8)}").touch()
    has_left = threading.Event()

    def keep_fresh() -> None:
        while not has_left.wait(_BEAT_SECONDS):
            with suppress(OSError):
                mark.touch()

    try:
        if others := _machines_in(folder, mark.stat().st_mtime) - {machine}:
            raise StoreInUseError(
                f"{min(others)} has {path} open. It is SQLite on a network file system, which "
                "only one machine can use at a time: run `copyhunt serve` on one machine and give "
                "every host --server, or set COPYHUNT_DATABASE_URL to PostgreSQL"
            )
        threading.Thread(target=keep_fresh, daemon=True).start()
        yield
    finally:
        has_left.set()
        mark.unlink(missing_ok=True)


def _machines_in(folder: Path, server_time: float) -> set[str]:
    """A mark that has long been silent is that of a process that was killed."""
    machines = set()
    for mark in folder.iterdir():
        with suppress(FileNotFoundError):
            if server_time - mark.stat().st_mtime > _SILENT_SECONDS:
                mark.unlink()
            else:
                machines.add(mark.name.rpartition("@")[0])
    return machines
