"""The times of cases along a line of commits."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import islice

from sqlalchemy.orm import Session

from copyhunt.analysis.timings import Summary
from copyhunt.service.ancestry import WHOLE, runs_along
from copyhunt.service.models import Result, Revision, Run
from copyhunt.service.reports import summaries_by_run

WINDOW = 100  # revisions


@dataclass(frozen=True)
class Point:
    run: Run
    summary: Summary


def series_along(
    session: Session, tip: Revision, target: str, suite: str
) -> dict[str, list[Point]]:
    alike = (*WHOLE, Run.target == target, Run.suite == suite, Run.outcome != "build_failed")
    return points_of(
        session, [runs[0] for runs in islice(runs_along(session, tip, *alike), WINDOW)]
    )


def points_of(session: Session, runs: list[Run], case: str | None = None) -> dict[str, list[Point]]:
    """From runs that are newest first, each case's points, oldest first.

    A series holds only the points whose case and harness were defined as they are now.
    """
    only = () if case is None else (Result.case == case,)
    summaries = summaries_by_run(session, [run.id for run in runs], *only)
    series: dict[str, list[Point]] = defaultdict(list)
    for run in runs:
        if _harness(run) == _harness(runs[0]):
            for summary in summaries[run.id]:
                points = series[summary.case]
                if not points or _kind(points[0].summary) == _kind(summary):
                    points.append(Point(run, summary))
    return {name: points[::-1] for name, points in series.items()}


def _harness(run: Run) -> object:
    return (run.brief or {}).get("harness")


def _kind(summary: Summary) -> tuple[str, bool]:
    return summary.digest, summary.device is None
