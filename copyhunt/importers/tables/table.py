"""A table as rows of text, before any column has a meaning."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from copyhunt.support.errors import InputError


@dataclass(frozen=True)
class Row:
    place: str  # for messages, such as "line 3"
    cells: list[str]

    def cell(self, column: int | None) -> str:
        """Empty if the table has no such column, or the row ends before it."""
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    titles: list[str]
    rows: list[Row]
    delimiter: str = ","

    def find(self, *titles: str) -> int | None:
        """The column of the first of these titles that the table has, however it is capitalised."""
        own = [_key(title) for title in self.titles]
        wanted = (_key(title) for title in titles)
        return next((own.index(title) for title in wanted if title in own), None)

    def find_all(self, titles: Iterable[str]) -> list[int]:
        return [column for column in map(self.find, titles) if column is not None]

    def require(self, titles: Sequence[str], option: str) -> list[int]:
        """The columns that the user named with an option."""
        for title in titles:
            if self.find(title) is None:
                known = ", ".join(map(repr, self.titles))
                raise InputError(f"{option} names {title!r}, but the columns are {known}")
        return self.find_all(titles)

    def filled_cells(self, column: int) -> list[str]:
        return [cell for row in self.rows if (cell := row.cell(column))]


def has_titles(titles: Sequence[str], *wanted: str) -> bool:
    return {_key(title) for title in wanted} <= {_key(title) for title in titles}


def _key(title: str) -> str:
    return title.casefold().replace("_", " ")
