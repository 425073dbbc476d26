"""Joins a case's results into series, and tells the runs that continue a line from late ones."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Generic, TypeVar

from copyhunt.analysis.timings import Summary

AnyRun = TypeVar("AnyRun")


@dataclass(slots=True)
class Point(Generic[AnyRun]):
    run: AnyRun
    summary: Summary


def series_by_case(
    results: Iterable[tuple[AnyRun, object, list[Summary]]],
) -> dict[str, list[list[Point[AnyRun]]]]:
    """Takes each run with its harness and results, newest first. A series is oldest first.

    A case has a series for each way in which it was defined and timed, the newest way first.
    All the points of a series have the unit and the direction of its newest one.
    """
    found: dict[str, list[tuple[object, list[Point[AnyRun]]]]] = defaultdict(list)
    for run, harness, summaries in results:
        for summary in summaries:
            for its_harness, points in found[summary.case]:
                if its_harness == harness and (alike := _like(summary, points[0].summary)):
                    points.append(Point(run, alike))
                    break
            else:
                found[summary.case].append((harness, [Point(run, summary)]))
    return {case: [points[::-1] for _, points in every] for case, every in found.items()}


def late_reruns(runs_by_commit: Iterable[Sequence[int]]) -> set[int]:
    """The runs that repeated a commit after a newer one had been run. Commits are newest first.

    They may have had a later environment, so a line through them would show steps that no commit
    made. Runs are numbered in order, so adding one never changes the answer for the others.
    """
    late: set[int] = set()
    first_of_newer = inf
    for numbers in runs_by_commit:
        first = min(numbers)
        late.update(number for number in numbers if number > max(first, first_of_newer))
        first_of_newer = min(first_of_newer, first)
    return late


def _like(summary: Summary, newest: Summary) -> Summary | None:
    summary = summary.in_unit(newest.unit).facing(newest.higher_is_better)
    is_alike = summary.digest == newest.digest and bool(summary.device) == bool(newest.device)
    return summary if is_alike else None
