"""Finds the tables in a CSV file, among whatever else was printed, and picks their reader."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Protocol
from unicodedata import normalize

from copyhunt.importers.options import ReadOptions
from copyhunt.importers.readings import Reading
from copyhunt.importers.tables import (
    google_benchmark_csv,
    liger,
    nsight_compute,
    nsight_systems,
    nvbench_csv,
    plain,
)
from copyhunt.importers.tables.columns import known_unit
from copyhunt.importers.tables.numbers import is_quantity
from copyhunt.importers.tables.summary_rows import without_closing_total
from copyhunt.importers.tables.table import Row, Table


class TableReader(Protocol):
    def recognises(self, titles: Sequence[str]) -> bool: ...
    def read(self, table: Table, options: ReadOptions) -> Iterator[Reading]: ...


_READERS: tuple[TableReader, ...] = (
    nvbench_csv,
    google_benchmark_csv,
    nsight_compute,
    nsight_systems,
    liger,
    plain,
)
_DELIMITERS = ",;\t|"
_LINES_BEFORE_HEADER = 200
# `#DIV/0!` is a spreadsheet's error and no comment. `==PROF==` is Nsight Compute speaking.
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]$|N/A$)|==\w+==")
_NSYS_MESSAGE = re.compile(r"(Processing|Generating|Exporting|Using) |NOTICE|SKIPPED|WARNING|\*\* ")

_Line = tuple[int, list[str]]  # its number, and its cells


@dataclass(frozen=True)
class Header:
    line: int
    titles: list[str]
    delimiter: str
    reader: TableReader


def find_header(text: str) -> Header | None:
    """The first row whose titles we know."""
    for delimiter in _DELIMITERS:
        for line, cells in _opening_lines(text, delimiter):
            if reader := next((each for each in _READERS if each.recognises(cells)), None):
                return Header(line, cells, delimiter, reader)
    return None


def guess_header(text: str) -> Header | None:
    """The widest row of words that has a row with a number under it."""
    found = []
    for delimiter in _DELIMITERS:
        lines = [line for line in _opening_lines(text, delimiter) if _has_content(line[1])]
        for (line, cells), (_, below) in pairwise(lines):
            are_titles = sum(map(bool, cells)) > 1 and not any(map(is_quantity, cells))
            if are_titles and len(below) >= len(cells) and any(map(is_quantity, below)):
                found.append(Header(line, cells, delimiter, plain))
    return max(found, key=lambda header: sum(map(bool, header.titles)), default=None)


def read(text: str, header: Header, options: ReadOptions) -> Iterator[Reading]:
    for table in _tables(text, header):
        if header.reader is not plain:  # which has more kinds of summary to look for
            table = without_closing_total(table)
        yield from header.reader.read(_with_units_in_titles(table), options)


def _tables(text: str, header: Header) -> list[Table]:
    """There is only one, unless `nsys stats` printed several reports."""
    is_nsys = header.reader is nsight_systems
    tables = [Table(header.titles, [], header.delimiter)]
    for line, cells in _lines(text, header.delimiter):
        titles = tables[-1].titles
        if line <= header.line or not _has_content(cells) or cells == titles:
            continue
        if is_nsys and nsight_systems.recognises(cells):
            tables.append(Table(cells, [], header.delimiter))
        elif (is_nsys and len(cells) < len(titles) and _is_nsys_message(cells)) or (
            header.delimiter == "|" and not titles[0] and cells[0]
        ):
            continue
        elif any(cells[len(titles) :]):
            raise ValueError(
                f"line {line} has too many cells; quote any that holds {header.delimiter!r}"
            )
        else:
            tables[-1].rows.append(Row(f"line {line}", cells))
    return tables


def _with_units_in_titles(table: Table) -> Table:
    """Profilers, and some people, put the units in a row of their own under the titles."""
    if not table.rows or table.find("unit", "units", "time_unit", "Metric Unit") is not None:
        return table
    units = [table.rows[0].cell(column).strip("-()[]") for column in range(len(table.titles))]
    if any(map(is_quantity, units)) or not any(known_unit(f"({unit})") for unit in units):
        return table
    titles = [
        f"{title} ({unit})" if unit and not known_unit(title) else title
        for title, unit in zip(table.titles, units, strict=True)
    ]
    return replace(table, titles=titles, rows=table.rows[1:])


def _is_nsys_message(cells: list[str]) -> bool:
    return bool(_NSYS_MESSAGE.match(cells[0])) or (len(cells) == 1 and not is_quantity(cells[0]))


def _has_content(cells: list[str]) -> bool:
    return any(cell.strip("-:") for cell in cells) and not _COMMENT.match(cells[0])


def _opening_lines(text: str, delimiter: str) -> Iterator[_Line]:
    return _lines("\n".join(text[:100_000].split("\n")[:_LINES_BEFORE_HEADER]), delimiter)


def _lines(text: str, delimiter: str) -> Iterator[_Line]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        yield (
            reader.line_num,
            [" ".join(normalize("NFKC", cell).split()).replace("\u2212", "-") for cell in cells],
        )
