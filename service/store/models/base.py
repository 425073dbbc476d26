"""What all the tables share."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal, TypeVar

from sqlalchemy import JSON, DateTime, Dialect, Double, MetaData, String, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Session

from copyhunt.service.errors import NotFoundError
from copyhunt.support.errors import InputError
from copyhunt.support.plain import from_plain, to_plain

MAX_ID = 2**31 - 1


def now() -> datetime:
    return datetime.now(UTC)


class UtcTime(TypeDecorator[datetime]):
    """SQLite drops time zones, so both databases hold plain UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class AnyText(TypeDecorator[str]):
    """PostgreSQL refuses a NUL, and both databases half of a surrogate pair."""

    impl = String
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd").encode(errors="replace").decode()


@dataclass(frozen=True, eq=False)
class _Converted:
    plain: Any


class DataclassJson(TypeDecorator[Any]):
    """Holds a frozen dataclass, or a tuple or dictionary of them, as JSON.

    Only an assignment is saved, not a change in place. A value is converted whenever its row is
    loaded, so defer a column that most queries ignore.
    """

    impl = JSON
    cache_ok = True
    should_evaluate_none = True  # as in a plain JSON column

    def __init__(self, kind: Any, omit_defaults: bool = False) -> None:
        super().__init__()
        self.kind, self.omit_defaults = kind, omit_defaults

    def converted(self, value: Any) -> _Converted:
        """What the column takes in place of the value, with no more work."""
        return _Converted(to_plain(value, omit_defaults=self.omit_defaults))

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return (value if isinstance(value, _Converted) else self.converted(value)).plain

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        try:
            return None if value is None else from_plain(self.kind, value)
        except InputError as error:  # which would blame the request
            raise RuntimeError(f"the store holds an unreadable {self.kind}: {error}") from error


class Base(DeclarativeBase):
    # SQLite can only alter a constraint that has a name. Migrations take theirs from here too.
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: AnyText,
        float: Double,
        Literal: String,
        datetime: UtcTime,
        dict[str, Any]: JSON,
        list[str]: JSON,
    }


Row = TypeVar("Row", bound=Base)


def ready_to_store(table: type[Base], **values: Any) -> dict[str, Any]:
    """Converts a row's dataclasses now, since that takes longer than the writing does."""
    columns = table.__table__.c
    return {
        name: kind.converted(value)
        if isinstance(kind := columns[name].type, DataclassJson)
        else value
        for name, value in values.items()
    }


def numbered(session: Session, table: type[Row], number: int) -> Row:
    if 0 < number <= MAX_ID and (row := session.get(table, number)):
        return row
    raise NotFoundError(f"there is no {table.__tablename__.removesuffix('s')} {number}")
