"""Long tables: filtered, sorted and paged by the address, or downloaded whole."""

import io
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, TypeVar

from fastapi import Depends, Query, Response
from pydantic_core import to_json
from sqlalchemy import Select, func, or_
from sqlalchemy.orm import Session

from copyhunt.output.csv_output import write_csv
from copyhunt.service.store.database import page_of
from copyhunt.service.store.models.base import Row
from copyhunt.support.errors import InputError
from copyhunt.support.plain import suggestion

Item = TypeVar("Item")
PageNumber = Annotated[int, Query(ge=1, le=10**6)]
Search = Annotated[str, Query(max_length=500)]

PAGE_SIZE, MAX_DOWNLOAD_ROWS = 50, 50_000


@dataclass(frozen=True)
class _View:
    search: Search = ""
    sort: str = ""  # a column's key, after a minus to descend
    page: PageNumber = 1
    format: Literal["csv", "json"] | None = None


View = Annotated[_View, Depends()]


@dataclass(frozen=True)
class Column(Generic[Item]):
    key: str
    value: Callable[[Item], Any]
    stored: Any = None  # its SQL, in a table that the store sorts
    is_searched: bool = False


@dataclass(frozen=True)
class Table(Generic[Item]):
    name: str
    columns: Sequence[Column[Item]]
    view: View
    rows: Sequence[Item]  # one page of them, or all for a download
    total: int

    @property
    def span(self) -> tuple[int, int]:
        """The page's first and last row, from 1."""
        before = (self.view.page - 1) * PAGE_SIZE
        return before + 1, before + len(self.rows)

    def download(self) -> Response:
        records = [{column.key: column.value(row) for column in self.columns} for row in self.rows]
        disposition = f'attachment; filename="{self.name}.{self.view.format}"'
        headers = {"Content-Disposition": disposition, "X-Content-Type-Options": "nosniff"}
        if self.view.format == "json":
            body = to_json({self.name: records}, inf_nan_mode="null")
            return Response(body, headers=headers, media_type="application/json")
        write_csv(text := io.StringIO(), [column.key for column in self.columns], records)
        # Without the mark, Excel does not read it as UTF-8.
        return Response(text.getvalue().encode("utf-8-sig"), headers=headers, media_type="text/csv")


def table_of(
    name: str, items: Sequence[Item], columns: Sequence[Column[Item]], view: View
) -> Table[Item]:
    searched = [column.value for column in columns if column.is_searched]
    for word in view.search.lower().split():
        items = [i for i in items if any(word in (value(i) or "").lower() for value in searched)]
    if column := _sorted_by(columns, view):
        known = [item for item in items if column.value(item) is not None]
        unknown = [item for item in items if column.value(item) is None]
        items = sorted(known, key=column.value, reverse=view.sort[0] == "-") + unknown
    start, end = _window(view, len(items))
    return Table(name, columns, view, items[start:end], len(items))


def list_page(items: Sequence[Item], parameter: str, asked: str) -> Table[Item]:
    """For a list that shares its page with a table, and so has a page number of its own."""
    if not re.fullmatch("[1-9][0-9]{0,5}", asked):
        raise InputError("must be the number of a page", parameter)
    last = max(1, math.ceil(len(items) / PAGE_SIZE))
    return table_of(parameter, items, (), _View(page=min(int(asked), last)))


def stored_table(
    name: str,
    session: Session,
    query: Select[Row],
    columns: Sequence[Column[Row]],
    view: View,
) -> Table[Row]:
    """The first column is the key, and gives the usual order, descending."""
    searched = [column.stored for column in columns if column.is_searched]
    if view.search and any(stored is None for stored in searched):  # SQL cannot see all of it
        newest = query.order_by(columns[0].stored.desc()).limit(MAX_DOWNLOAD_ROWS)
        return table_of(name, session.scalars(newest).all(), columns, view)
    for word in view.search.split()[:10]:
        query = query.where(or_(*(text.icontains(word, autoescape=True) for text in searched)))
    total = session.scalar(query.with_only_columns(func.count(columns[0].stored))) or 0
    if column := _sorted_by([c for c in columns if c.stored is not None], view):
        order = column.stored.desc() if view.sort[0] == "-" else column.stored.asc()
        query = query.order_by(order.nulls_last())
    start, end = _window(view, total)
    key = columns[0].stored
    rows = page_of(session, query.order_by(key.desc()), key, start, end)
    return Table(name, columns, view, rows, total)


def _sorted_by(columns: Sequence[Column[Item]], view: View) -> Column[Item] | None:
    by_key, key = {column.key: column for column in columns}, view.sort.removeprefix("-")
    if key and key not in by_key:
        raise InputError(f"{key[:80]!r} is not a column; {suggestion(key[:80], by_key)}", "sort")
    return by_key.get(key)


def _window(view: View, total: int) -> tuple[int, int]:
    if not view.format:
        return (view.page - 1) * PAGE_SIZE, view.page * PAGE_SIZE
    if total > MAX_DOWNLOAD_ROWS:
        raise InputError(f"a download has at most {MAX_DOWNLOAD_ROWS:,} rows; filter the table")
    return 0, total
