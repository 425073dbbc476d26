"""Sums records up: for a subject's typical call, or for all of a command."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import median, median_low
from typing import TypeVar

from copyhunt.model.trace import Activity, ActivityKind, Launches, Trace
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.tracer.records import TO_HOST, Call, Launch, Records, Shape, Transfer

_Key = TypeVar("_Key", bound=Hashable)
_Record = TypeVar("_Record", Call, Launch, Transfer)

_KINDS: dict[str, ActivityKind] = {
    "synchronize": "wait",
    "alloc": "allocation",
    "free": "allocation",
    "moduleload": "module_load",
    "libraryload": "module_load",
    "elapsed": "timer",
}
_REPEATED = 3
_NANO = 1e-9


def trace_of_call(records: Records, case: str) -> Trace:
    """Each figure is the median over the calls that were marked with the case's name."""
    windows = [
        _between(records, start, end)
        for start, end in pairwise(records.marks)
        if start.name == case
    ]
    if not windows:
        raise UnavailableError("the driver did not load the tracer")
    gaps = [list(_gaps([w.marks[0], *w.calls, w.marks[1]])) for w in windows]
    return Trace(
        _launches([window.launches for window in windows]),
        _activities([list(_activities_in(window)) for window in windows]),
        median(sum(seconds for _, seconds in each) for each in gaps),
        median(map(_lead_seconds, gaps)),
        median_low(len({launch.stream for launch in window.launches}) for window in windows),
    )


def trace_of_command(processes: Sequence[Records]) -> Trace:
    """Its host also sets up and compiles, so only what the host does repeatedly is counted."""
    gaps = _grouped(gap for records in processes for gap in _gaps(records.calls))
    return Trace(
        _launches([[launch for records in processes for launch in records.launches]]),
        _activities([[each for records in processes for each in _activities_in(records)]]),
        sum(median(times) * len(times) for times in gaps.values() if len(times) >= _REPEATED),
    )


def _between(records: Records, start: Call, end: Call) -> Records:
    def part(items: list[_Record]) -> list[_Record]:
        first, last = (bisect_right(items, m.number, key=lambda r: r.number) for m in (start, end))
        return items[first:last]

    return Records(
        part(records.calls), part(records.launches), part(records.transfers), [start, end]
    )


def _launches(windows: list[list[Launch]]) -> tuple[Launches, ...]:
    groups = [_grouped((each.shape, each.nanoseconds) for each in window) for window in windows]
    shapes: dict[Shape, None] = {shape: None for group in groups for shape in group}
    return tuple(
        Launches(
            shape.name,
            count,
            median(sum(group[shape]) for group in groups) * _NANO,
            shape.grid,
            shape.block,
            shape.registers,
            shape.shared_bytes,
            shape.code.local_bytes if shape.code else None,
            shape.code.digest if shape.code else None,
        )
        for shape in shapes
        if (count := median_low(len(group[shape]) for group in groups))
    )


def _activities_in(records: Records) -> Iterator[Activity]:
    to_host = {transfer.number for transfer in records.transfers if transfer.name == TO_HOST}
    for transfer in records.transfers:
        yield Activity("transfer", transfer.name, 1, transfer.nanoseconds * _NANO, transfer.size)
    for call in records.calls:
        kind = next((kind for word, kind in _KINDS.items() if word in call.name.lower()), None)
        if call.number in to_host and "Async" not in call.name:
            kind = "wait"
        if kind:
            name = call.name.partition("_")[0]  # without its version
            yield Activity(kind, name, 1, (call.end - call.start) * _NANO)


def _activities(windows: list[list[Activity]]) -> tuple[Activity, ...]:
    seconds = [_grouped(((a.kind, a.name), a.seconds) for a in window) for window in windows]
    sizes = [_grouped(((a.kind, a.name), a.bytes) for a in window) for window in windows]
    return tuple(
        Activity(
            *key,
            count,
            median(sum(group[key]) for group in seconds),
            median(sum(group[key]) for group in sizes),
        )
        for key in sorted({key for group in seconds for key in group})
        if (count := median_low(len(group[key]) for group in seconds))
    )


def _gaps(calls: list[Call]) -> Iterator[tuple[tuple[str, str], float]]:
    """The host's time between each two calls, by their names. Calls of two threads may overlap."""
    for first, second in pairwise(calls):
        yield (first.name, second.name), max(0, second.start - first.end) * _NANO


def _lead_seconds(gaps: list[tuple[tuple[str, str], float]]) -> float:
    seconds = 0.0
    for (_, ended_by), gap in gaps:
        seconds += gap
        if "Launch" in ended_by:
            return seconds
    return 0


def _grouped(pairs: Iterable[tuple[_Key, float]]) -> defaultdict[_Key, list[float]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups
