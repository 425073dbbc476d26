"""Numbers as people and spreadsheets write them: `1,234.5`, `1.234,5`, `12 ms`."""

import re
from collections.abc import Sequence

from copyhunt.importers.tables.table import Table

_QUANTITY = re.compile(
    r"([-+]?[\d.,'\u2019 ]*\d\.?(?:e[-+]?\d+)?|-?(?:nan|inf|infinity)\b) ?([^\d.,\s].*)?", re.I
)
# What follows a value to say how it varies. A unit may stand before it, after it, or both.
_SPREAD = re.compile(
    r" ?\((±|\+/?-)[^)]*\)|(?<=\d) ?(±|\+/?-) ?[\d.,]+(e[-+]?\d+)?( ?%)?|(?<=[^\d ]) ?(±|\+/?-).*",
    re.I,
)
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_FRACTION = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*(e[-+]?\d+)?|[-+]?\d+e-\d+", re.I)


def is_quantity(cell: str) -> bool:
    return bool(_QUANTITY.fullmatch(cell))


def is_fraction(cell: str) -> bool:
    return bool(_FRACTION.fullmatch(cell))


def quantity_in(cell: str, mark: str) -> tuple[float, str]:
    """The number, and the unit if one follows it. `mark` is the decimal mark."""
    if not (match := _QUANTITY.fullmatch(_SPREAD.sub("", cell))):
        raise ValueError(f"{cell[:40]!r} is not a number")
    text, unit = match[1], match[2] or ""
    whole, _, fraction = text.partition(mark)
    groups = re.split(r"[.,'\u2019 ]", whole)
    if re.search("[.,]", fraction) or any(len(group) != 3 for group in groups[1:]):
        raise ValueError(f"{text!r} does not fit the other values, whose decimal mark is {mark!r}")
    return float("".join(groups) + (f".{fraction}" if fraction else "")), unit


def as_parameter(cell: str, mark: str) -> str:
    """`1024.000000` and `1.024E+03` are the same parameter as `1024`."""
    if cell.isalnum():
        return cell
    try:
        number, unit = quantity_in(cell, mark)
    except ValueError:
        return cell
    return cell if unit else str(number).removesuffix(".0")


def decimal_mark(table: Table, columns: Sequence[int], *, groups_thousands: bool = False) -> str:
    """`groups_thousands` says that the tool which wrote the table means 1234 by `1,234`."""
    numbers = [
        (row.place, match[1])
        for row in table.rows
        for column in columns
        if (match := _QUANTITY.fullmatch(row.cell(column)))
    ]
    for _, text in numbers:
        marks = re.findall("[.,]", text)
        if marks and not _AMBIGUOUS.fullmatch(text):
            return str(marks[-1]) if marks.count(marks[-1]) == 1 else ".,".replace(marks[-1], "")
    doubtful = next(((place, text) for place, text in numbers if "," in text), None)
    if doubtful is None:
        return "."
    if table.delimiter == ";":
        return ","
    if groups_thousands:
        return "."
    place, text = doubtful
    raise ValueError(f"{place}: the comma in {text} may mark decimals or thousands; use a point")
