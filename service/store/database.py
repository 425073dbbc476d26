"""Opens the store, bringing its schema up to date."""

import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Select,
    create_engine,
    event,
    func,
    inspect,
    make_url,
    select,
    text,
)
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError
from sqlalchemy.orm import InstrumentedAttribute, Session

from copyhunt import migrations
from copyhunt.home import home
from copyhunt.service.settings import read_settings
from copyhunt.service.store.health import StoreError, StoreHealth
from copyhunt.service.store.limits import limit_to_projects
from copyhunt.service.store.models import Base
from copyhunt.service.store.models.base import Row
from copyhunt.service.store.sqlite_files import sqlite_file_in_use
from copyhunt.support.errors import InputError
from copyhunt.support.locks import locked
from copyhunt.support.masking import redact

if TYPE_CHECKING:
    from alembic.config import Config

_MIGRATIONS = Path(migrations.__file__).parent
_URL_VARIABLE = "COPYHUNT_DATABASE_URL"
_NOT_A_URL = "is not a URL like postgresql://host/database"
ROWS_A_STATEMENT = 500
_COPIED_AS = {"float": "float8", "json": "text"}
_WRITER_LOCK, _REVIEWER_LOCK = 0x636F7079, 0x636F707A


class Database:
    def __init__(self, url: str | URL | None = None) -> None:
        self.engine = _engine(url)
        self.health = StoreHealth()
        self._writer, self._reviewer = threading.Lock(), threading.Lock()
        self._snapshots = self.engine
        if self.engine.dialect.name == "postgresql":
            self._snapshots = self.engine.execution_options(isolation_level="REPEATABLE READ")
        self.whole = self  # with every project
        self.project_ids: Sequence[int] | None = None
        resources = ExitStack()
        if self.engine.dialect.name == "sqlite" and (file := self.engine.url.database):
            resources.enter_context(sqlite_file_in_use(Path(file)))
        resources.callback(self.engine.dispose)
        self.close = weakref.finalize(self, resources.close)  # also when the process ends
        try:
            with locked(home() / "migration"):
                self._migrate()
        except DBAPIError as error:
            if (failure := StoreError(error)).is_out_of_space:
                raise failure from None
            where = self.engine.url.render_as_string(hide_password=True)
            raise InputError(f"cannot open the store {where}: {redact(str(error.orig))}") from None

    def limited_to(self, project_ids: Sequence[int] | None) -> "Database":
        """The same store, in whose sessions only these projects exist. None stands for all."""
        view = copy(self)
        view.project_ids = project_ids
        return view

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """Sees the store as it was at its first read, however long it stays."""
        with self._noting_failures(), self._session(self._snapshots) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One writer at a time, so that what a writer has read is still true when it commits."""
        engine = self.engine.execution_options(writes=True)
        # Threads queue here: SQLite's own waiting is by sleeping, and is not fair.
        with self._writer, self._noting_failures():
            try:
                with self._session(engine) as session, session.begin():
                    session.connection()  # waits for the writers of other processes
                    self.health.note_write_began()
                    yield session
            finally:
                self.health.note_write_ended()

    @contextmanager
    def reviewing(self) -> Iterator[None]:
        """One reviewer at a time, among all processes. It does not keep writers out."""
        with self._reviewer:
            if self.engine.dialect.name == "sqlite":
                with locked(Path(f"{self.engine.url.database}-review")):
                    yield
            else:
                with self._noting_failures(), self.engine.connect() as connection:
                    connection.execute(select(func.pg_advisory_xact_lock(_REVIEWER_LOCK)))
                    yield

    def reclaim_space(self) -> None:
        """Rewrites the store without what was deleted. Writers wait meanwhile."""
        tables = ", ".join(Base.metadata.tables)
        self._maintain(sqlite="VACUUM", postgresql=f"VACUUM FULL {tables}")
        self.forget_deleted()

    def forget_deleted(self) -> None:
        """SQLite has overwritten it in its pages, but still has their old versions in its log."""
        self._maintain(sqlite="PRAGMA wal_checkpoint(TRUNCATE)", postgresql="VACUUM runs, findings")

    def _maintain(self, **statements: str) -> None:
        outside = self.engine.execution_options(begins=False)
        if self.engine.dialect.name == "postgresql":
            outside = outside.execution_options(isolation_level="AUTOCOMMIT")
        with self._writer, self._noting_failures(), outside.connect() as connection:
            connection.exec_driver_sql(statements[self.engine.dialect.name])

    def _session(self, engine: Engine) -> Session:
        session = Session(engine, expire_on_commit=False)
        if self.project_ids is not None:
            limit_to_projects(session, self.project_ids)
        return session

    @contextmanager
    def _noting_failures(self) -> Iterator[None]:
        try:
            yield
        except StoreError:
            raise
        except OperationalError as error:
            self.health.note_failure(failure := StoreError(error))
            raise failure from error

    def _migrate(self) -> None:
        known = [path.name.partition("_")[0] for path in _MIGRATIONS.glob("versions/[0-9]*.py")]
        with self.engine.connect() as connection:
            current = None
            if inspect(connection).has_table("alembic_version"):
                current = connection.scalar(text("SELECT version_num FROM alembic_version"))
        if current == max(known):
            return
        if current and current not in known:
            raise InputError(f"the store has schema {current}, from a newer copyhunt: upgrade")
        from alembic import command  # slow to import, and a store is seldom out of date

        config = alembic_config()
        with self.writing() as session:
            config.attributes["connection"] = session.connection()
            command.upgrade(config, "head")


def insert_rows(session: Session, model: type[Base], rows: list[dict[str, Any]]) -> None:
    """Rows of plain values, all with the same keys, and JSON as text. They skip SQLAlchemy."""
    connection = session.connection()
    if not rows:
        return
    columns = ", ".join(f'"{name}"' for name in rows[0])
    if connection.dialect.name == "sqlite":
        marks = f"({', '.join('?' * len(rows[0]))})"
        for start in range(0, len(rows), ROWS_A_STATEMENT):
            batch = rows[start : start + ROWS_A_STATEMENT]
            values = ", ".join([marks] * len(batch))
            statement = f"INSERT INTO {model.__tablename__} ({columns}) VALUES {values}"
            connection.exec_driver_sql(statement, tuple(v for row in batch for v in row.values()))
    else:
        statement = f"COPY {model.__tablename__} ({columns}) FROM STDIN (FORMAT BINARY)"
        types = [
            model.__table__.c[name].type.compile(connection.dialect).lower() for name in rows[0]
        ]
        driver: Any = connection.dialect.loaded_dbapi
        try:
            with (
                closing(connection.connection.cursor()) as cursor,
                cursor.copy(statement) as stream,
            ):
                stream.set_types([_COPIED_AS.get(name, name) for name in types])
                for row in rows:
                    stream.write_row(tuple(row.values()))
        except driver.OperationalError as error:
            raise OperationalError(statement, None, error) from error


def page_of(
    session: Session, query: Select[Row], key: InstrumentedAttribute[int], start: int, end: int
) -> list[Row]:
    """Sorts the keys alone, and then reads only the page's rows."""
    keys = session.scalars(query.with_only_columns(key).slice(start, end)).all()
    rows = {
        getattr(row, key.key): row
        for batch in range(0, len(keys), ROWS_A_STATEMENT)
        for row in session.scalars(
            select(key.class_).where(key.in_(keys[batch : batch + ROWS_A_STATEMENT]))
        )
    }
    return [rows[number] for number in keys]


def open_database() -> Database:
    return Database(read_settings().database_url)


def alembic_config() -> "Config":
    from alembic.config import Config

    config = Config(attributes={"metadata": Base.metadata})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    return config


def _address(url: str | URL | None) -> URL:
    if not url:
        return URL.create("sqlite", database=str(home() / "copyhunt.db"))
    try:
        address = make_url(url)
    except (ArgumentError, ValueError):
        raise InputError(_NOT_A_URL, _URL_VARIABLE) from None
    if address.drivername in ("postgres", "postgresql"):
        address = address.set(drivername="postgresql+psycopg")
    if address.get_backend_name() not in ("sqlite", "postgresql"):
        raise InputError("only SQLite and PostgreSQL are supported", _URL_VARIABLE)
    return address


def _engine(url: str | URL | None) -> Engine:
    try:
        engine = create_engine(_address(url), pool_pre_ping=True, max_overflow=-1)
    except ArgumentError:
        raise InputError(_NOT_A_URL, _URL_VARIABLE) from None
    except ImportError:
        raise InputError("PostgreSQL needs copyhunt's postgres extra", _URL_VARIABLE) from None
    if engine.dialect.name == "sqlite":
        event.listen(engine, "connect", _set_up_sqlite)
    event.listen(engine, "begin", _begin)
    return engine


def _set_up_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None  # _begin starts transactions, also round schema changes
    pragmas = (
        "busy_timeout = 30000",
        "journal_mode = WAL",
        "foreign_keys = ON",
        "secure_delete = ON",
    )
    for pragma in pragmas:
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    options = connection.get_execution_options()
    if not options.get("begins", True):
        return
    writes = options.get("writes")
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
    elif writes:
        connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _WRITER_LOCK})
