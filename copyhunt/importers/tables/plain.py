"""A table from no tool that we know. Its columns get their meaning from their titles.

Parameters join a name, unless the name column alone tells all the results apart. Such a table is
no sweep, and stored histories know its results by their bare names.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from copyhunt.importers.metric_names import words_in
from copyhunt.importers.options import NAME_COLUMNS, VALUE_COLUMNS, ReadOptions
from copyhunt.importers.readings import Reading
from copyhunt.importers.tables.columns import NAME_TITLES, VALUE_TITLES, Role, plain_title, role_of
from copyhunt.importers.tables.layout import Layout, read_rows
from copyhunt.importers.tables.numbers import is_fraction, is_quantity
from copyhunt.importers.tables.outcomes import holds_verdicts, is_verdict
from copyhunt.importers.tables.summary_rows import without_summary_rows
from copyhunt.importers.tables.table import Table
from copyhunt.support.errors import InputError

_MEASURED = (Role.TIME, Role.RATE, Role.MEASURE)
_TYPICAL_VALUES = ({"median", "med", "p50"}, {"mean", "avg", "average"})


def recognises(titles: Sequence[str]) -> bool:
    roles = set(map(role_of, titles))
    return Role.NAME in roles and not roles.isdisjoint(_MEASURED)


def read(table: Table, options: ReadOptions) -> Iterator[Reading]:
    layout = _layout(table, options)
    table = without_summary_rows(table, layout)
    if not options.name_columns and _has_enough_in_its_names(table, layout):
        layout = replace(layout, names=layout.names[:1], parameters=())
    return read_rows(table, layout, options)


def _layout(table: Table, options: ReadOptions) -> Layout:
    named_by_user = table.require(options.name_columns, NAME_COLUMNS)
    free = [column for column in range(len(table.titles)) if column not in named_by_user]
    values = (
        table.require(options.value_columns, VALUE_COLUMNS)
        or _titled_values(table, free)
        or _series(table, free, may_hold_parameters=not named_by_user)
    )
    roles = {c: role_of(title) for c, title in enumerate(table.titles) if c not in values}
    for column, role in roles.items():
        if role is Role.UNKNOWN and holds_verdicts(table.filled_cells(column)):
            roles[column] = Role.STATUS  # in a name, it would make a failure a new result

    def having(*wanted: Role) -> list[int]:
        return [column for column, role in roles.items() if role in wanted]

    name = _preferred(table, having(Role.NAME), NAME_TITLES)
    metric = having(Role.METRIC)[:1]
    # By custom, parameters stand to the left of what was measured.
    first_measured = min([*values, *having(*_MEASURED)], default=0)
    leading = [column for column in having(Role.UNKNOWN) if column < first_measured]
    if not named_by_user:
        _refuse_fractions(table, leading)
    unsure = [column for column in having(Role.UNKNOWN, Role.CONTEXT) if column not in leading]
    if not options.value_columns:
        # Whole numbers under a title that we do not know may be a further axis.
        untitled = [c for c in values[:-1] if role_of(table.titles[c]) is Role.UNKNOWN]
        unsure += [column for column in untitled if not _holds_fractions(table, column)]
    return Layout(
        values=values,
        names=name + metric,
        parameters=sorted({*having(Role.NAME, Role.PARAMETER), *leading} - set(name)),
        unsure=unsure,
        metric=next(iter(metric), None),
        unit=next(iter(having(Role.UNIT)), None),
        direction=next(iter(having(Role.DIRECTION)), None),
        sorts=True,
    )


def _has_enough_in_its_names(table: Table, layout: Layout) -> bool:
    """Whether each name comes with one value column and one setting of the parameters."""
    if len(layout.values) != 1 or not layout.names or layout.names[0] == layout.metric:
        return False
    columns = (*layout.names, *layout.parameters)
    settings = {tuple(map(row.cell, columns)) for row in table.rows}
    return len(settings) == len({setting[0] for setting in settings})


def _titled_values(table: Table, columns: list[int]) -> list[int]:
    """The one usual column if there is one, or else all the times, or else the like."""
    measured = [c for c in columns if role_of(table.titles[c]) in _MEASURED]
    measured = [column for column in measured if not _holds_verdicts(table, column)]
    if usual := _preferred(table, measured, VALUE_TITLES):
        return usual
    for role in _MEASURED:
        if candidates := [c for c in measured if role_of(table.titles[c]) is role]:
            if role is Role.MEASURE and _series_before(table, columns, candidates[0]):
                return []  # a `speedup` beside `Ours` and `Torch` is not the main thing
            return _typical(table, candidates)
    # A share of the time says nothing of speed, but `bandwidth (%)` does.
    shares = [c for c in columns if role_of(table.titles[c]) is Role.PERCENTAGE]
    return _preferred(table, shares, ("value", "throughput", "bandwidth", "result"))


def _typical(table: Table, columns: list[int]) -> list[int]:
    for words in _TYPICAL_VALUES:
        if typical := [c for c in columns if words.intersection(words_in(table.titles[c]))]:
            return typical
    return columns


def _series_before(table: Table, columns: list[int], end: int) -> bool:
    unknown = [c for c in columns if c < end and role_of(table.titles[c]) is Role.UNKNOWN]
    return any(_holds_fractions(table, column) for column in unknown)


def _series(table: Table, columns: list[int], *, may_hold_parameters: bool) -> list[int]:
    """The value columns of a table with one for each implementation, such as `N,Ours,Torch`."""
    unknown = [c for c in columns if role_of(table.titles[c]) is Role.UNKNOWN]
    series = [c for c in unknown if _may_hold_values(table, c)]
    has_parameter = any(role_of(title) is Role.PARAMETER for title in table.titles)
    if may_hold_parameters and series[:1] == [0]:
        is_x_axis = not (has_parameter and _holds_fractions(table, 0))
        return series[1:] if is_x_axis else series
    return series


def _may_hold_values(table: Table, column: int) -> bool:
    cells = table.filled_cells(column)
    return not cells or any(map(is_quantity, cells))


def _refuse_fractions(table: Table, parameters: list[int]) -> None:
    """A measured value in a name would make a new result of every run."""
    for column in parameters:
        if column > 0 and _holds_fractions(table, column):
            raise InputError(
                f"is the column {table.titles[column]!r} a parameter or a measured value?"
                f" List all the columns that tell results apart with {NAME_COLUMNS}"
            )


def _preferred(table: Table, columns: list[int], titles: Sequence[str]) -> list[int]:
    """A list of the one column whose title is earliest in `titles`, or of none."""
    for title in titles:
        for column in columns:
            if plain_title(table.titles[column]) == title:
                return [column]
    return []


def _holds_fractions(table: Table, column: int) -> bool:
    return any(map(is_fraction, table.filled_cells(column)))


def _holds_verdicts(table: Table, column: int) -> bool:
    is_result = plain_title(table.titles[column]) == "result"
    return is_result and all(map(is_verdict, table.filled_cells(column)))
