"""Reads a table, once it is known what each column is for."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from copyhunt.importers.metric_names import unit_in
from copyhunt.importers.options import NAME_COLUMNS, UNIT, VALUE_COLUMNS, ReadOptions
from copyhunt.importers.readings import Reading
from copyhunt.importers.tables.columns import VALUE_TITLES, Role, known_unit, plain_title, role_of
from copyhunt.importers.tables.numbers import as_parameter, decimal_mark, quantity_in
from copyhunt.importers.tables.outcomes import outcome_of, truth_of
from copyhunt.importers.tables.table import Row, Table
from copyhunt.model.result_names import parameter_rank
from copyhunt.support.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Columns are given by their positions."""

    values: Sequence[int]
    names: Sequence[int] = ()  # these are in a result's name as they are: `copy`
    parameters: Sequence[int] = ()  # and these with their titles: `size=1024`
    name_of: Callable[[Row], str] | None = None  # for a tool that has its own way to name a row
    unsure: Sequence[int] = ()  # in no name, so the rows of one result must agree in them
    metric: int | None = None
    unit: int | None = None
    direction: int | None = None
    gpu: int | None = None
    default_unit: str = ""
    groups_thousands: bool = False
    sorts: bool = False  # its parameters, since the order of a script's columns may change


def read_rows(table: Table, layout: Layout, options: ReadOptions) -> Iterator[Reading]:
    """One reading for each row and value column, in that order."""
    layout = _as_the_user_says(table, layout, options)
    mark = decimal_mark(table, layout.values, groups_thousands=layout.groups_thousands)
    first_rows: dict[tuple[str, str | None], Row] = {}
    for row in table.rows:
        for column in layout.values:
            try:
                name = _name(table, layout, row, column, mark)
                blank = Reading(name, gpu=row.cell(layout.gpu) or None)
                reading = _read_cell(table, layout, row, column, mark, blank)
            except ValueError as error:
                raise ValueError(f"{row.place}: {error}") from None
            _check_same_result(table, layout, first_rows.setdefault((name, blank.gpu), row), row)
            yield reading


def _as_the_user_says(table: Table, layout: Layout, options: ReadOptions) -> Layout:
    if options.value_columns:
        layout = replace(layout, values=table.require(options.value_columns, VALUE_COLUMNS))
    if options.name_columns:
        columns = table.require(options.name_columns, NAME_COLUMNS)
        # As without the option, so that giving it does not rename results.
        names = [c for c in columns if c in layout.names]
        parameters = [c for c in columns if c not in layout.names]
        if not names and role_of(table.titles[columns[0]]) is Role.NAME:
            names, parameters = columns[:1], columns[1:]
        layout = replace(
            layout, names=names, parameters=parameters, name_of=None, unsure=(), sorts=False
        )
    if not layout.values:
        titles = ", ".join(map(repr, table.titles))
        raise InputError(f"which of the columns {titles} holds the values? Use {VALUE_COLUMNS}")
    return replace(layout, default_unit=layout.default_unit or options.unit or "")


def _name(table: Table, layout: Layout, row: Row, value_column: int, mark: str) -> str:
    if layout.name_of:
        parts = [layout.name_of(row)]
    else:
        parts = [row.cell(column) for column in layout.names]
        if parts and not parts[0]:
            raise ValueError("it has no name")
        for column in (
            sorted(layout.parameters, key=lambda each: parameter_rank(table.titles[each]))
            if layout.sorts
            else layout.parameters
        ):
            if cell := row.cell(column):
                parts.append(f"{table.titles[column]}={as_parameter(cell, mark)}")
    title = table.titles[value_column]
    if known_unit(title):
        title = re.sub(r"\s*[(\[][^()\[\]]*[)\]]$", "", title)
    if not (layout.names or layout.name_of):
        parts.insert(0, title)
    elif len(layout.values) > 1:
        parts.append(title)
    return "/".join(filter(None, parts))


def _read_cell(
    table: Table, layout: Layout, row: Row, column: int, mark: str, blank: Reading
) -> Reading:
    if outcome := outcome_of(table, row, column):
        return replace(blank, status=outcome[0], reason=outcome[1])
    title = table.titles[column]
    value, unit = quantity_in(row.cell(column), mark)
    metric = row.cell(layout.metric)
    unit = unit or row.cell(layout.unit) or _unit_of_column(title) or known_unit(metric)
    unit = unit or layout.default_unit
    if not unit and role_of(title) in (Role.TIME, Role.UNKNOWN, Role.PARAMETER):
        raise ValueError(
            f"the column {title!r} has no unit; give one with {UNIT},"
            f" or write it in the title, as in `{title} (ms)`"
        )
    direction = row.cell(layout.direction)
    is_nameless_value = not metric and plain_title(title) in VALUE_TITLES
    return replace(
        blank,
        values=[value],
        unit=unit,
        higher_is_better=truth_of(direction, "higher_is_better") if direction else None,
        metric=metric or title,
        label=row.cell(layout.names[0]) if layout.names and is_nameless_value else "",
    )


def _unit_of_column(title: str) -> str:
    # What follows `Time` in brackets is its unit, whatever it says.
    if plain_title(title) in VALUE_TITLES:
        return unit_in(title) or known_unit(title)
    return known_unit(title)


def _check_same_result(table: Table, layout: Layout, first: Row, row: Row) -> None:
    for column in layout.unsure:
        if first.cell(column) != row.cell(column):
            raise InputError(
                f"{first.place} and {row.place} would be one result, but differ in the column"
                f" {table.titles[column]!r}. List all the columns that tell results apart"
                f" with {NAME_COLUMNS}; rows that agree in those are pooled"
            )
