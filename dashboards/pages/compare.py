"""Two revisions, two targets or two subjects, side by side."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from fastapi import Depends, Form, Response
from sqlalchemy.orm import Session

from copyhunt.analysis.news import news_of, summary_of
from copyhunt.analysis.timing_verdicts import TimingVerdict
from copyhunt.analysis.timings import CaseComparison
from copyhunt.dashboards.figures.ratios import RatioScale
from copyhunt.dashboards.figures.samples import samples_figure
from copyhunt.dashboards.routing import go_to, page_router
from copyhunt.dashboards.tables import Column, View, table_of
from copyhunt.dashboards.visit import Visit, Writer
from copyhunt.service.alerts.alerts import MAX_NOTE_LENGTH
from copyhunt.service.alerts.waiving import waive
from copyhunt.service.api.access import Store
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
from copyhunt.service.results.overview import measured_suites, measured_targets
from copyhunt.service.results.reports import load_timings
from copyhunt.service.results.run_choice import Side, latest_run, natural_base
from copyhunt.service.store.models import Project, Run, StoredWaiver, numbered
from copyhunt.support.errors import InputError
from copyhunt.wording import finite_ratio

router = page_router()

_CASES_DRAWN, _COMMITS_SHOWN = 8, 30
_COLUMNS: list[Column[CaseComparison]] = [
    Column("case", lambda case: case.case, is_searched=True),
    Column("verdict", lambda case: case.result.verdict),
    Column("ratio", lambda case: finite_ratio(case.result.ratio)),
    Column("low", lambda case: finite_ratio(case.result.interval[0])),
    Column("high", lambda case: finite_ratio(case.result.interval[1])),
    Column("base", lambda case: case.base.primary.typical),
    Column("head", lambda case: case.head.primary.typical),
    Column("unit", lambda case: case.head.unit),
    Column("share_of_limit", lambda case: case.head.share_of_limit),
    Column("call_verdict", lambda case: case.call.verdict),
    Column("call_ratio", lambda case: finite_ratio(case.call.ratio)),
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
    asked = _without_stale_runs(session, asked)
    head = None if asked.head_run is None else _finished(session, asked.head_run)
    if not (shown := head.revision.project if head else visit.project(project)):
        return visit.show("empty.html", None)
    form: dict[str, Any] = {"asked": asked, "targets": measured_targets(session, shown)}
    form["suites"] = measured_suites(session, shown)
    try:
        comparison = (
            _compare_with(session, head, asked) if head else _compare(session, shown, asked)
        )
    except InputError as error:
        status = status_of(error) if asked.base or asked.head or head or view.format else 200
        return visit.show("compare.html", shown, status, problem=str(error), **form)

    if head:  # the form goes on from these two runs
        form["asked"] = replace(asked, **_form_of(comparison.base, head))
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
        summary=summary_of(comparison.result, across=comparison.across),
        news=news_of(comparison.result, across=comparison.across),
        dtypes=sorted({dtype for each in traits.values() for dtype in each.dtypes}),
        layouts=sorted({layout for each in traits.values() for layout in each.layouts}),
        scale=RatioScale.fitting([case.result for case in table.rows]),
        figures=_figures(comparison, [case.case for case in table.rows[:_CASES_DRAWN]]),
        commits=_commits(session, comparison.base, comparison.head),
        **form,
    )


@router.post("/runs/{run_id}/waivers")
def add_waiver(
    token: Writer,
    store: Store,
    run_id: int,
    note: Annotated[str, Form(max_length=MAX_NOTE_LENGTH)] = "",
    cases: Annotated[str, Form()] = "",
) -> Response:
    globs = [glob for line in cases.splitlines() if (glob := line.strip())]
    waive(store, run_id, token.name, note.replace("\r\n", "\n"), globs or ["*"])
    return go_to(f"/compare?head_run={run_id}")


@router.post("/waivers/{waiver_id}/withdraw")
def withdraw_waiver(
    token: Writer, store: Store, waiver_id: int, back: Annotated[str, Form()] = "/"
) -> Response:
    with store.writing() as session:
        session.delete(numbered(session, StoredWaiver, waiver_id))
    return go_to(back)


def _form_of(base: Run, head: Run) -> dict[str, Any]:
    """The form's fields for two runs. It carries their numbers, which say more than the rest."""
    other = base.revision.project
    return {
        "base_run": base.id,
        "head_run": head.id,
        "base": base.revision.short_name,
        "head": head.revision.short_name,
        "target": head.shown_target,
        "suite": head.suite,
        "base_target": "" if base.target == head.target else base.shown_target,
        "base_project": "" if other is head.revision.project else other.name,
    }


def _without_stale_runs(session: Session, asked: _Asked) -> _Asked:
    """Once a field of the form has been changed, the fields decide."""
    if (
        asked.base_run is None
        or asked.head_run is None
        or not (asked.base or asked.head or asked.suite)
    ):
        return asked
    shown = _form_of(_finished(session, asked.base_run), _finished(session, asked.head_run))
    return (
        asked if replace(asked, **shown) == asked else replace(asked, base_run=None, head_run=None)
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
