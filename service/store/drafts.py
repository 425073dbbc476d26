"""Changes that are worked out on a snapshot, so that the write lock is held only to store them."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import ColumnDefault, Dialect, FromClause, event, inspect, update
from sqlalchemy.orm import MANYTOONE, ORMExecuteState, Session

from copyhunt.service.store.database import ROWS_A_STATEMENT, Database, insert_rows
from copyhunt.service.store.models import Alert, Base, Note
from copyhunt.service.store.models.base import DataclassJson

_DRAFTS = 3  # the next attempt holds the lock throughout, so that busy writers cannot starve it
_NUMEROUS = (Alert, Note)  # one review may change thousands, so they are written in bulk


class _Draft(Session):
    """Keeps its changes in memory: its queries do not see them, and new rows have no ids."""

    def flush(self, objects: Sequence[Any] | None = None) -> None:
        for row in self.new:
            _fill_in_defaults(row)


@event.listens_for(_Draft, "do_orm_execute")
def _refuse_writes(execution: ORMExecuteState) -> None:
    if execution.is_insert or execution.is_update or execution.is_delete:
        raise RuntimeError("a draft may change only objects")


class _Changes:
    """A draft's changes, ready to be written."""

    def __init__(self, draft: _Draft) -> None:
        draft.flush()
        new: list[Base] = list(draft.new)
        modified: list[Base] = list(filter(draft.is_modified, draft.dirty))
        for row in (*new, *modified):
            _convert_json(row)
        self.is_empty = not (new or modified)
        self._objects = [row for row in (*new, *modified) if not isinstance(row, _NUMEROUS)]
        dialect = draft.connection().dialect
        self._inserts = [
            _Row(type(row), _driver_values(row, dialect), _changed_parents(row))
            for row in new
            if isinstance(row, _NUMEROUS)
        ]
        self._updates = [
            _Row(type(row), _changed_columns(row) | {"id": row.id}, _changed_parents(row))
            for row in modified
            if isinstance(row, _NUMEROUS)
        ]

    def write(self, session: Session) -> None:
        session.add_all(self._objects)
        session.flush()
        for model in _NUMEROUS:
            insert_rows(session, model, [row.values for row in self._inserts if row.model is model])
            _update(session, model, [row.values for row in self._updates if row.model is model])


@dataclass(frozen=True)
class _Row:
    model: type[Base]
    columns: dict[str, Any]
    parents: dict[str, Any]  # by foreign key; a new one gets its id only when it is written

    @property
    def values(self) -> dict[str, Any]:
        return self.columns | {key: parent and parent.id for key, parent in self.parents.items()}


def write_from_snapshot(
    database: Database, change: Callable[[Session], None], premises: Callable[[Session], object]
) -> None:
    """Starts again if `premises` has another value by the time that the change is to be stored."""
    for _ in range(_DRAFTS):
        with (
            database.reading() as snapshot,
            _Draft(snapshot.connection(), autoflush=False) as draft,
        ):
            assumed = premises(draft)
            change(draft)
            changes = _Changes(draft)
        if changes.is_empty:
            return
        with database.writing() as session:
            if premises(session) == assumed:
                changes.write(session)
                return
    with database.writing() as session:
        change(session)


def _update(session: Session, model: type[Alert | Note], rows: list[dict[str, Any]]) -> None:
    """Rows that get the same values share a statement."""
    alike = defaultdict(list)
    for row in rows:
        alike[tuple(item for item in row.items() if item[0] != "id")].append(row["id"])
    lone = []
    for values, ids in alike.items():
        if len(ids) == 1:
            lone.append({"id": ids[0], **dict(values)})
            continue
        for start in range(0, len(ids), ROWS_A_STATEMENT):
            batch = model.id.in_(ids[start : start + ROWS_A_STATEMENT])
            session.connection().execute(update(model).where(batch).values(dict(values)))
    if lone:
        session.execute(update(model), lone)


def _fill_in_defaults(row: Base) -> None:
    for name, column in inspect(type(row)).columns.items():
        default = column.default
        if name not in vars(row) and isinstance(default, ColumnDefault):
            setattr(row, name, default.arg(None) if default.is_callable else default.arg)


def _convert_json(row: Base) -> None:
    """Now, since it takes longer than the writing does. The row is of no other use afterwards."""
    state = inspect(row)
    for name, column in state.mapper.columns.items():
        if isinstance(column.type, DataclassJson) and state.attrs[name].history.added:
            setattr(row, name, column.type.converted(getattr(row, name)))


def _driver_values(row: Base, dialect: Dialect) -> dict[str, Any]:
    """Of a new row, as `insert_rows` takes them."""
    return {
        name: convert(vars(row).get(name))
        for name, convert in _converters(row.__table__, dialect).items()
    }


@cache
def _converters(table: FromClause, dialect: Dialect) -> dict[str, Callable[[Any], Any]]:
    converters: dict[str, Callable[[Any], Any]] = {}
    for column in table.columns:
        if isinstance(column.type, DataclassJson):
            converters[column.name] = lambda value: value and json.dumps(value.plain)
        elif not column.primary_key:
            processor = column.type.dialect_impl(dialect).bind_processor(dialect)
            converters[column.name] = processor or (lambda value: value)
    return converters


def _changed_columns(row: Base) -> dict[str, Any]:
    state = inspect(row)
    names = (each.key for each in state.mapper.column_attrs)
    return {name: getattr(row, name) for name in names if state.attrs[name].history.added}


def _changed_parents(row: Base) -> dict[str, Any]:
    state = inspect(row)
    return {
        column.name: getattr(row, name)
        for name, relationship in state.mapper.relationships.items()
        if relationship.direction is MANYTOONE and state.attrs[name].history.added
        for column in relationship.local_columns
    }
