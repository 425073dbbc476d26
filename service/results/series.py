"""The times of cases along a line of commits."""

from collections.abc import Callable, Iterator

from sqlalchemy.orm import Session

from copyhunt.analysis.series import AnyRun, Point, series_by_case
from copyhunt.service.results.reports import load_summaries, summaries_by_run
from copyhunt.service.store.models import Result, Run

WINDOW = 100  # revisions

_CASES_AT_ONCE = 100


def present_series(
    session: Session, runs: list[Run], shown_as: Callable[[Run], AnyRun]
) -> Iterator[list[Point[AnyRun]]]:
    """Of each case in the first run. They are read a few at a time, to keep memory small."""
    cases = [summary.case for summary in load_summaries(runs[0])] if runs else []
    for start in range(0, len(cases), _CASES_AT_ONCE):
        found = series_of(session, runs, cases[start : start + _CASES_AT_ONCE], shown_as)
        yield from (every_series[0] for every_series in found.values())


def series_of(
    session: Session, runs: list[Run], cases: list[str], shown_as: Callable[[Run], AnyRun]
) -> dict[str, list[list[Point[AnyRun]]]]:
    """As `series_by_case` gives them, from runs that are newest first."""
    summaries = summaries_by_run(session, [run.id for run in runs], Result.case.in_(cases))
    return series_by_case(
        (shown_as(run), run.summary["harness"], summaries[run.id]) for run in runs
    )
