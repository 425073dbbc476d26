"""Keeps nights apart, also where a cluster's machines share one home."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from copyhunt.cli.output import progress_bars
from copyhunt.home import home
from copyhunt.support.locks import locked_if_free

_WAITING = "waiting for another host to leave the store"


class StoreBusyError(Exception):
    pass


def night_lock(host: str) -> AbstractContextManager[bool]:
    """Yields False if the last night of this host, with the same options, has not ended."""
    return locked_if_free(home() / f"nightly-{hashlib.sha256(host.encode()).hexdigest()[:16]}")


@contextmanager
def turn_at_the_store(deadline: float) -> Iterator[None]:
    """SQLite on a network file system can serve only one machine at a time."""
    from copyhunt.service.settings import read_settings
    from copyhunt.service.store.database import sqlite_on_network

    path = sqlite_on_network(read_settings().database_url)
    if path is None:
        yield
        return
    with progress_bars() as progress:

        def keep_waiting() -> bool:
            progress(_WAITING, 0, 1)
            time.sleep(1)
            return time.monotonic() < deadline

        with locked_if_free(home() / "nightly", keep_waiting) as is_ours:
            progress(_WAITING, 1, 1)
            if not is_ours:
                raise StoreBusyError(
                    f"another host had {path} all night. It is SQLite on a network file system: "
                    "run `copyhunt serve` on one machine, and give every host --server"
                )
            yield
