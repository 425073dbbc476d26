"""Copies a whole store to a SQLite file and back, whichever database holds it."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import (
    JSON,
    URL,
    Column,
    ColumnElement,
    Connection,
    func,
    insert,
    select,
    type_coerce,
)

from copyhunt.service.store.database import Database
from copyhunt.service.store.health import OUT_OF_SPACE, StoreError, is_out_of_space
from copyhunt.service.store.models import Base
from copyhunt.service.store.models.base import DataclassJson
from copyhunt.support.errors import InputError, MachineError

_BATCH_SIZE = 500


def back_up(database: Database, path: Path) -> dict[str, int]:
    """The file shows one moment, even while the service runs. Returns each table's rows."""
    if path.exists():
        raise InputError(f"{path} exists; a backup never overwrites")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".copyhunt-") as folder:
            draft = Path(folder) / "backup"
            with _naming_full_disk(f"cannot write {path}"):
                counts = _copy(database, copy := _database_at(draft))
                copy.close()
                with closing(sqlite3.connect(draft)) as file:  # one file, which opens read-only
                    file.execute("PRAGMA journal_mode = DELETE")
            draft.chmod(0o600)  # repositories' URLs may hold credentials
            os.replace(draft, path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    return counts


def restore(path: Path, database: Database) -> dict[str, int]:
    """Into an empty store, wholly or not at all. The file is left as it is."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder) / "backup"
        with _naming_full_disk(f"cannot copy {path} to {tempfile.gettempdir()} (TMPDIR)"):
            _copy_file(path, scratch)
            source = _database_at(scratch)
        try:
            return _copy(source, database)
        finally:
            source.close()


def _copy_file(path: Path, scratch: Path) -> None:
    """Through SQLite, which brings along what a store's own file still has in its log."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as file:
            file.execute("SELECT 1 FROM alembic_version, runs, found_cases LIMIT 0")
            file.execute("VACUUM INTO ?", (str(scratch),))
    except sqlite3.Error as error:
        if is_out_of_space(error):
            raise
        raise InputError(f"{path} is not a readable backup of copyhunt: {error}") from None


@contextmanager
def _naming_full_disk(problem: str) -> Iterator[None]:
    """These files are SQLite databases too, but the store is not to blame for them."""
    try:
        yield
    except (StoreError, sqlite3.Error) as error:
        cause = error.orig if isinstance(error, StoreError) else error
        if cause is None or not is_out_of_space(cause):
            raise
        raise MachineError(f"{problem}, {OUT_OF_SPACE}: {cause}") from None


def _database_at(path: Path) -> Database:
    return Database(URL.create("sqlite", database=str(path)))


def _copy(source: Database, target: Database) -> dict[str, int]:
    tables, counts = Base.metadata.sorted_tables, {}
    with source.reading() as snapshot, target.writing() as session:
        reader, writer = snapshot.connection(), session.connection()
        if any(writer.scalar(select(func.count()).select_from(table)) for table in tables):
            raise InputError("the store is not empty; restore into a new one")
        for table in tables:
            counts[table.name] = 0
            columns = map(_unconverted, table.columns)
            rows = reader.execute(select(*columns).execution_options(yield_per=_BATCH_SIZE))
            for batch in rows.mappings().partitions():
                writer.execute(insert(table), [dict(row) for row in batch])
                counts[table.name] += len(batch)
        if writer.dialect.name == "postgresql":
            _continue_sequences(writer)
    return counts


def _unconverted(column: Column[Any]) -> ColumnElement[Any]:
    """A backup holds what was stored, even if this release would write it otherwise."""
    return type_coerce(column, JSON) if isinstance(column.type, DataclassJson) else column


def _continue_sequences(connection: Connection) -> None:
    for table in Base.metadata.sorted_tables:
        if "id" in table.c:
            sequence = func.pg_get_serial_sequence(table.name, "id")
            connection.execute(select(func.setval(sequence, func.max(table.c.id))))
