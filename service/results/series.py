"""The times of cases along a line of commits."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from sqlalchemy.orm import Session

from copyhunt.analysis.timings import Summary
from copyhunt.service.projects.ancestry import WHOLE, runs_along
from copyhunt.service.results.reports import load_summaries, summaries_by_run
from copyhunt.service.store.models import Result, Revision, Run

WINDOW = 100  # revisions

_CASES_AT_ONCE = 100


@dataclass(frozen=True)
class Point:
    run: Run
    summary: Summary


def series_along(session: Session, tip: Revision, target: str, suite: str) -> Iterator[list[Point]]:
    """Of each case in the newest run."""
    alike = (*WHOLE, Run.target == target, Run.suite == suite, Run.outcome != "build_failed")
    runs = [runs[0] for runs in islice(runs_along(session, tip, *alike, wanted=WINDOW), WINDOW)]
    return series_of(session, runs)


def series_of(session: Session, runs: list[Run]) -> Iterator[list[Point]]:
    """Of each case in the first run. They are read a few at a time, to keep memory small."""
    cases = [summary.case for summary in load_summaries(runs[0])] if runs else []
    for start in range(0, len(cases), _CASES_AT_ONCE):
        yield from points_of(session, runs, cases[start : start + _CASES_AT_ONCE]).values()


def points_of(session: Session, runs: list[Run], cases: list[str]) -> dict[str, list[Point]]:
    """From runs that are newest first, each case's points, oldest first.

    A series holds only the points whose case and harness were defined as they are now,
    and all have the newest one's direction.
    """
    summaries = summaries_by_run(session, [run.id for run in runs], Result.case.in_(cases))
    series: dict[str, list[Point]] = defaultdict(list)
    for run in runs:
        if _harness(run) == _harness(runs[0]):
            for summary in summaries[run.id]:
                points = series[summary.case]
                if points:
                    summary = summary.facing(points[0].summary.higher_is_better)
                if not points or _kind(points[0].summary) == _kind(summary):
                    points.append(Point(run, summary))
    return {name: points[::-1] for name, points in series.items()}


def _harness(run: Run) -> object:
    return run.summary["harness"]


def _kind(summary: Summary) -> tuple[str, bool]:
    return summary.digest, summary.device is None
