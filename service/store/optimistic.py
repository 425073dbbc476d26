"""Works a change out on a snapshot, so that the write lock is held only to store it."""

from collections.abc import Callable

from sqlalchemy.orm import Session

from copyhunt.service.store.database import Database

Write = Callable[[Session], None]

_ATTEMPTS = 3  # the next one holds the lock throughout, so that busy writers cannot starve it


def decide_then_write(
    database: Database,
    decide: Callable[[Session], Write | None],
    premises: Callable[[Session], object],
) -> None:
    """`decide` only reads. It is asked again if `premises` has changed before the write."""
    for _ in range(_ATTEMPTS):
        with database.reading() as snapshot:
            assumed, write = premises(snapshot), decide(snapshot)
        if write is None:
            return
        with database.writing() as session:
            if premises(session) == assumed:
                write(session)
                return
    with database.writing() as session:
        if write := decide(session):
            write(session)
