"""Keeps nights apart, also where a cluster's machines share one home."""

import hashlib
import random
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from copyhunt.cli.output import progress_bars
from copyhunt.home import home
from copyhunt.support.locks import locked_if_free

_WAITING = "waiting for another host to leave the store"


def night_lock(host: str) -> AbstractContextManager[bool]:
    """Yields False if the last night of this host, with the same options, has not ended."""
    return locked_if_free(home() / f"nightly-{hashlib.sha256(host.encode()).hexdigest()[:16]}")


@contextmanager
def turn_at_the_store(deadline: float) -> Iterator[None]:
    """Waits while another machine has a SQLite store on a network file system open."""
    from copyhunt.service.store.database import open_database
    from copyhunt.service.store.sqlite_files import StoreInUseError

    with progress_bars() as progress:
        while True:
            try:
                database = open_database()
                break
            except StoreInUseError:
                if time.monotonic() >= deadline:
                    raise
                progress(_WAITING, 0, 1)
                time.sleep(random.uniform(1, 3))  # or two hosts would keep refusing each other
    try:
        yield
    finally:
        database.close()
