"""Sorts copies into waves. Those in one wave are independent and can share a launch."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np

from ..arrays.view import View
from .overlap import reach, share_memory, span
from .pairs import Pair

# Exact tests allowed for each view of a tangle. Past that its copies simply run in list order,
# which keeps planning linear.
_TESTS_PER_VIEW = 32
_MAX_SPLITS = 8


def assign_waves(copies: Sequence[Pair]) -> list[int]:
    """The earliest wave for each copy such that the result is that of list order."""
    if _all_apart(copies):
        return [0] * len(copies)
    written = {copy.dst for copy in copies}
    views = written | {copy.src for copy in copies}
    # A view marks its own key when it is used, and waits on the keys of those it conflicts with.
    key_of: dict[View, Hashable] = {}
    conflicts: dict[Hashable, list[View]] = defaultdict(list)
    for tangle in _tangles(list(views), written):
        edges = _conflicts(tangle, written)
        if edges is None:
            key_of.update(dict.fromkeys(tangle, tangle[0]))
        for a, b in edges or ():
            conflicts[a].append(b)
            conflicts[b].append(a)

    last_write: dict[Hashable, int] = {}
    last_use: dict[Hashable, int] = {}
    waves = []
    for copy in copies:
        dst, src = key_of.get(copy.dst, copy.dst), key_of.get(copy.src, copy.src)
        wave = 1 + max(
            *(last_use.get(key, -1) for key in (dst, *conflicts.get(dst, ()))),
            *(last_write.get(key, -1) for key in (src, *conflicts.get(src, ()))),
        )
        last_write[dst] = last_use[dst] = wave
        last_use[src] = max(wave, last_use.get(src, -1))
        waves.append(wave)
    return waves


def _all_apart(copies: Sequence[Pair]) -> bool:
    """The usual case, in which no two views' spans even touch, is settled by one sort."""
    spans = np.array([span(view) for copy in copies for view in copy], np.uint64).reshape(-1, 2)
    starts, ends = spans[spans[:, 0].argsort()].T
    return bool((ends[:-1] <= starts[1:]).all())


def _tangles(views: list[View], written: set[View], depth: int = 0) -> Iterator[list[View]]:
    """Groups of views that may conflict. No view conflicts with one outside its group."""
    for group in _runs(views, map(span, views)):
        if len(group) == 1 or written.isdisjoint(group):
            continue
        parts = _split_interleaved(group) if depth < _MAX_SPLITS else [group]
        if len(parts) == 1:
            yield group
        else:
            for part in parts:
                yield from _tangles(part, written, depth + 1)


def _runs(views: list[View], intervals: Iterable[tuple[int, int]]) -> list[list[View]]:
    """Groups the views whose intervals touch, directly or through others."""
    runs: list[list[View]] = []
    furthest = 0
    for (start, end), index in sorted(zip(intervals, range(len(views)), strict=True)):
        if not runs or start >= furthest:
            runs.append([])
        runs[-1].append(views[index])
        furthest = max(furthest, end)
    return runs


def _split_interleaved(views: list[View]) -> list[list[View]]:
    """Separates views such as a matrix's columns, by their addresses modulo a stride."""
    origin = min(span(view)[0] for view in views)
    strides = {
        abs(s) for view in views for n, s in zip(view.shape, view.strides, strict=True) if n > 1
    }
    for period in sorted(strides - {0}, reverse=True)[:_MAX_SPLITS]:
        intervals = [_modulo(view, origin, period) for view in views]
        if all(end <= period for _, end in intervals) and len(parts := _runs(views, intervals)) > 1:
            return parts
    return [views]


def _modulo(view: View, origin: int, period: int) -> tuple[int, int]:
    inner = tuple(stride if stride % period else 0 for stride in view.strides)
    before, after = reach(view.shape, inner, view.dtype.size)
    start = (view.address + before - origin) % period
    return start, start + after - before


def _conflicts(tangle: list[View], written: set[View]) -> list[tuple[View, View]] | None:
    """Every two views that share a byte that one writes; None if there is too much to test."""
    budget = _TESTS_PER_VIEW * len(tangle) + 2048
    edges = []
    open_views: dict[bool, list[tuple[int, View]]] = {True: [], False: []}
    for view in sorted(tangle, key=span):
        start, end = span(view)
        writes = view in written
        for other_writes in (True, False) if writes else (True,):
            others = [entry for entry in open_views[other_writes] if entry[0] > start]
            open_views[other_writes] = others
            budget -= len(others)
            if budget < 0:
                return None
            edges += [(view, other) for _, other in others if share_memory(view, other)]
        open_views[writes].append((end, view))
    return edges
