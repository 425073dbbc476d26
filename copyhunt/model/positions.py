"""Writes a subset of a list compactly, as ranges of positions such as "0-9,12"."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain

_RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")


def positions_of(chosen: Collection[str], names: Sequence[str]) -> str:
    return as_ranges(position for position, name in enumerate(names) if name in chosen)


def as_ranges(ascending: Iterable[int]) -> str:
    spans: list[list[int]] = []
    for position in ascending:
        if spans and spans[-1][1] == position - 1:
            spans[-1][1] = position
        else:
            spans.append([position, position])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in spans)


def names_at(positions: str, names: Sequence[str]) -> frozenset[str]:
    return frozenset(chain.from_iterable(names[span] for span in slices(positions, len(names))))


def slices(positions: str, count: int) -> Iterator[slice]:
    """Raises ValueError unless the ranges ascend and lie within `count` items."""
    end = 0
    for text in positions.split(",") if positions else ():
        match = _RANGE.fullmatch(text)
        if not (match and end <= int(match[1]) <= int(match[2] or match[1]) < count):
            raise ValueError(f"{text[:40]!r} is not an ascending range among {count} cases")
        end = int(match[2] or match[1]) + 1
        yield slice(int(match[1]), end)
