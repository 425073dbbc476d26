"""Two revisions, two targets or two subjects, side by side."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from fastapi import Depends, Response
from sqlalchemy.orm import Session

from copyhunt.analysis.timing_verdicts import TimingVerdict
from copyhunt.analysis.timings import CaseComparison
from copyhunt.dashboards.figures.ratios import RatioScale
from copyhunt.dashboards.figures.samples import samples_figure
from copyhunt.dashboards.routing import page_router
from copyhunt.dashboards.tables import Column, View, table_of
from copyhunt.dashboards.visit import Visit
from copyhunt.service.errors import NotFoundError, status_of
from copyhunt.service.projects.ancestry import commits_apart
from copyhunt.service.projects.projects import project_named
from copyhunt.service.projects.revisions import revisions_named
from copyhunt.service.results.case_traits import case_traits
from copyhunt.service.results.comparisons import (
    RunComparison,
    compare_revisions,
    compare_runs,
    compare_with_earlier,
)
from copyhunt.service.results.overview import measured_targets
from copyhunt.service.results.reports import load_timings
from copyhunt.service.results.run_choice import Side, latest_run, natural_base
from copyhunt.service.store.models import Project, Run, numbered
from copyhunt.support.errors import InputError

router = page_router()

_CASES_DRAWN, _COMMITS_SHOWN = 8, 30
_COLUMNS: list[Column[CaseComparison]] = [
    Column("case", lambda case: case.case, is_searched=True),
    Column("verdict", lambda case: case.result.verdict),
    Column("ratio", lambda case: case.result.ratio),
    Column("low", lambda case: case.result.interval[0]),
    Column("high", lambda case: case.result.interval[1]),
    Column("base", lambda case: case.base.primary.typical),
    Column("head", lambda case: case.head.primary.typical),
    Column("unit", lambda case: case.head.unit),
    Column("share_of_limit", lambda case: case.head.share_of_limit),
    Column("call_verdict", lambda case: case.call.verdict),
    Column("call_ratio", lambda case: case.call.ratio),
    Column("higher_is_better", lambda case: case.head.higher_is_better),
]


@dataclass(frozen=True)
class _Asked:
    base: str = ""
    head: str = ""
    target: str = ""
    suite: str = ""
    base_target: str = ""
    base_project: str = ""
    base_run: int | None = None
    head_run: int | None = None
    verdict: Literal[TimingVerdict, ""] = ""
    dtype: str = ""
    layout: str = ""


@router.get("/compare")
def compare_page(
    visit: Visit, view: View, asked: Annotated[_Asked, Depends()], project: str | None = None
) -> Response:
    session = visit.session
    head = None if asked.head_run is None else _finished(session, asked.head_run)
    if not (shown := head.revision.project if head else visit.project(project)):
        return visit.show("empty.html", None)
    form: dict[str, Any] = {"asked": asked, "targets": measured_targets(session, shown)}
    try:
        comparison = (
            _compare_with(session, head, asked) if head else _compare(session, shown, asked)
        )
    except InputError as error:
        status = status_of(error) if asked.base or asked.head or head or view.format else 200
        return visit.show("compare.html", shown, status, problem=str(error), **form)

    if head:  # the form goes on from these two runs
        base_name, head_name = (run.revision.short_name for run in (comparison.base, head))
        form["asked"] = replace(asked, base=base_name, head=head_name, target=head.shown_target)
    cases = comparison.result.cases
    traits = case_traits(comparison.head.revision, [case.case for case in cases])
    wanted = [
        case
        for case in cases
        if asked.verdict in ("", _verdict(case))
        and (not asked.dtype or asked.dtype in traits[case.case].dtypes)
        and (not asked.layout or asked.layout in traits[case.case].layouts)
    ]
    table = table_of("cases", wanted, _COLUMNS, view)
    return visit.show(
        "compare.html",
        shown,
        problem=None,
        comparison=comparison,
        table=table,
        counts=Counter(map(_verdict, cases)),
        dtypes=sorted({dtype for each in traits.values() for dtype in each.dtypes}),
        layouts=sorted({layout for each in traits.values() for layout in each.layouts}),
        scale=RatioScale.fitting([case.result for case in table.rows]),
        figures=_figures(comparison, [case.case for case in table.rows[:_CASES_DRAWN]]),
        commits=_commits(session, comparison.base, comparison.head),
        **form,
    )


def _finished(session: Session, number: int) -> Run:
    if (run := numbered(session, Run, number)).status != "done":
        raise NotFoundError(f"run {number} has no report")
    return run


def _compare_with(session: Session, head: Run, asked: _Asked) -> RunComparison:
    if asked.base_run is not None:
        return compare_runs(_finished(session, asked.base_run), head)
    if base := natural_base(session, head):
        return compare_runs(base, head)
    raise NotFoundError(f"no earlier revision has a run like run {head.id}")


def _compare(session: Session, project: Project, asked: _Asked) -> RunComparison:
    """A blank head is the latest; a blank base is the one before, or the other side's latest."""
    other = project_named(session, asked.base_project) if asked.base_project else project
    target, base_target = asked.target or None, asked.base_target or None
    head = Side(project, asked.head.strip() or _latest(session, project, target), target)
    base, suite = asked.base.strip(), asked.suite or None
    if not base and other is not project:
        base = _latest(session, other, base_target or target)
    elif not base and base_target not in (None, target):
        base = head.revision
    elif not base:
        return compare_with_earlier(session, head, suite)
    return compare_revisions(session, Side(other, base, base_target), head, suite)


def _latest(session: Session, project: Project, target: str | None) -> str:
    if run := latest_run(session, project, target):
        return run.revision.name
    raise NotFoundError(f"{project.name} has no finished run yet")


def _verdict(case: CaseComparison) -> TimingVerdict:
    return "slower" if case.is_slower else case.result.verdict


def _figures(comparison: RunComparison, cases: list[str]) -> dict[str, Any]:
    base, head = comparison.base, comparison.head
    alternated = comparison.result.alternated
    before = load_timings(head if alternated else base, cases, baseline=alternated)
    sides = [
        {timing.case: timing for timing in side} for side in (before, load_timings(head, cases))
    ]
    return {case: samples_figure(sides[0][case], sides[1][case]) for case in cases}


def _commits(session: Session, base: Run, head: Run) -> list[tuple[str, int, list[Any]]]:
    """For each side, how many commits only it has, and the newest of them."""
    project = head.revision.project
    if base.revision.project is not project or head.revision.kind == "version":
        return []
    apart = commits_apart(session, head.revision, base.revision)
    return [
        (side, len(names), revisions_named(session, project, names[:_COMMITS_SHOWN])[::-1])
        for side, names in zip(("head", "base"), apart, strict=True)
        if names
    ]
