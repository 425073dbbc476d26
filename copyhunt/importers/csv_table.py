"""Plain CSV: a column of names, one of values, and perhaps units, statuses and a direction."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from unicodedata import normalize

from copyhunt.importers.measurements import Measurement, measured, unit_in

_COLUMNS = {
    "name": ("name", "case", "benchmark", "benchmark name", "test", "kernel"),
    "value": ("value", "median", "real time", "gpu time", "time", "duration", "latency", "elapsed",
              "seconds", "mean", "throughput", "bandwidth", "result"),
    "unit": ("unit", "units", "time unit"),
    "status": ("status", "error occurred"),
    "direction": ("higher is better",),
}  # fmt: skip
_TIMES = ("real time", "gpu time", "time", "duration", "latency", "elapsed")
_STATUSES = {
    "ok": "|ok|pass(ed)?|success|false",
    "skipped": "skip(ped)?",
    "failed": "fail(ed|ure)?|error|crash(ed)?|true",
}
_CELL = re.compile(
    r"([-+]?[\d.,'\u2019 ]*\d\.?(?:e[-+]?\d+)?|nan|-?inf(?:inity)?) ?([^\d.,\s].*)?", re.I
)
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_FOOTERS = ("total", "total:", "grand total")
_ROWS_BEFORE_HEADER = 30

Row = tuple[int, dict[str, str]]  # a line's number, and its cells by column


def recognises(text: str) -> bool:
    return _find_header(text) is not None


def read(text: str) -> Iterator[Measurement]:
    if (found := _find_header(text)) is None:
        raise ValueError("no row names both a `name` and a `value` column")
    delimiter, header_line, header, columns = found
    rows = []
    for line, cells in _rows(text, delimiter):
        if line > header_line and any(cells) and cells != header and not cells[0].startswith("#"):
            if any(cells[len(header) :]):
                raise ValueError(
                    f"line {line} has too many cells; quote any that holds {delimiter!r}"
                )
            cells += [""] * len(header)
            rows.append((line, {role: cells[index] for role, index in columns.items()}))
    if len(rows) > 1 and _plain(rows[-1][1]["name"]) in _FOOTERS and not rows[-1][1].get("unit"):
        rows.pop()
    title, mark = header[columns["value"]], _decimal_mark(rows, delimiter)
    for line, row in rows:
        try:
            yield _measurement(row, title, mark)
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None


def _measurement(row: dict[str, str], title: str, mark: str) -> Measurement:
    name, status = row["name"], row.get("status", "")
    if not name:
        raise ValueError("it has no name")
    if re.fullmatch(_STATUSES["failed"], status, re.I):
        return Measurement(name, status="failed", reason=f"its status is {status}")
    if re.fullmatch(_STATUSES["skipped"], status, re.I):
        return Measurement(name, status="skipped", reason=f"its status is {status}")
    if not re.fullmatch(_STATUSES["ok"], status, re.I):
        raise ValueError(f"the status {status[:40]!r} is not ok, failed or skipped")
    if not (cell := _CELL.fullmatch(row["value"])):
        raise ValueError(f"{row['value'][:40]!r} is not a number")
    unit = cell[2] or row.get("unit") or unit_in(title) or "s" * (_plain(title) == "seconds")
    if not unit and _plain(title) in _TIMES:
        raise ValueError(f"the time has no unit; add a unit column, or write `{title} (ms)`")
    result = measured(name, [_number(cell[1], mark)], unit, title)
    if direction := row.get("direction", "").lower():
        if direction not in ("true", "yes", "1", "false", "no", "0"):
            raise ValueError(f"higher_is_better must be true or false, not {direction[:40]!r}")
        return replace(result, higher_is_better=direction in ("true", "yes", "1"))
    return result


def _number(text: str, mark: str) -> float:
    whole, _, fraction = text.partition(mark)
    groups = re.split(r"[.,'\u2019 ]", whole)
    if re.search("[.,]", fraction) or any(len(group) != 3 for group in groups[1:]):
        raise ValueError(f"{text!r} does not fit the other values, whose decimal mark is {mark!r}")
    return float("".join(groups) + (f".{fraction}" if fraction else ""))


def _decimal_mark(rows: list[Row], delimiter: str) -> str:
    cells = [(line, cell[1]) for line, row in rows if (cell := _CELL.fullmatch(row["value"]))]
    for _, text in cells:
        marks = re.findall("[.,]", text)
        if marks and not _AMBIGUOUS.fullmatch(text):
            return str(marks[-1]) if marks.count(marks[-1]) == 1 else ".,".replace(marks[-1], "")
    doubtful = next(((line, text) for line, text in cells if "," in text), None)
    if doubtful and delimiter != ";":
        line, text = doubtful
        raise ValueError(
            f"line {line}: the comma in {text} may mark decimals or thousands; use a point"
        )
    return "," if doubtful else "."


def _find_header(text: str) -> tuple[str, int, list[str], dict[str, int]] | None:
    start = "\n".join(text[:100_000].split("\n")[:_ROWS_BEFORE_HEADER])
    for delimiter in ",;\t|":
        for line, cells in _rows(start, delimiter):
            titles = list(map(_plain, cells))
            found = (
                (role, [titles.index(n) for n in names if n in titles])
                for role, names in _COLUMNS.items()
            )
            columns = {role: indexes[0] for role, indexes in found if indexes}
            if {"name", "value"} <= columns.keys():
                return delimiter, line, cells, columns
    return None


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        yield (
            reader.line_num,
            [" ".join(normalize("NFKC", cell).split()).replace("\u2212", "-") for cell in cells],
        )


def _plain(title: str) -> str:
    bare = re.sub(r"\s*[(\[].*|(?<=.)[_ ]([mnuµμ]?s|secs?|seconds)$", "", title.lower())
    return re.sub(r"[\s_-]+", " ", bare).strip()
