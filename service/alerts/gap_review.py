"""Silence must not look like health: what a branch's runs did not look at is an alert."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.analysis.evidence import evidence_of
from copyhunt.analysis.faults import Footprint
from copyhunt.analysis.gaps import dropped_by_choice, gaps_of_run
from copyhunt.analysis.reports import Terms, compare_reports
from copyhunt.model.report import VALUES
from copyhunt.service.alerts.alerts import STANDING, mark_fixed, raise_once
from copyhunt.service.projects.ancestry import links_down_to
from copyhunt.service.results.reports import load_outline
from copyhunt.service.results.run_choice import earlier_run
from copyhunt.service.store.models import Alert, Branch, Run
from copyhunt.wording import listed


def review_checks(session: Session, branch: Branch, run: Run) -> None:
    if run.status != "done":
        _raise_gap(session, branch, run, run.error or "no runner finished it")
        return
    evidence = evidence_of(load_outline(run))
    if gaps := gaps_of_run(evidence):
        _raise_gap(session, branch, run, str(gaps[0]))
    elif run.outcome != "build_failed":
        for alert in _standing_before(session, branch, run, run.suite):
            mark_fixed(alert, f"Run {run.id} was checked.")

    for alert in _standing_before(session, branch, run, _dropped_key(run)):
        if alert.fault.all_cases <= evidence.ran:
            mark_fixed(alert, f"Run {run.id} has the cases again.")
    if earlier := earlier_run(session, run):
        comparison = compare_reports(
            load_outline(earlier), evidence.report, Terms(tuple(run.accepted))
        )
        if cases := dropped_by_choice(comparison.missing, evidence):
            _raise_dropped(session, branch, run, cases)


def _raise_gap(session: Session, branch: Branch, run: Run, gap: str) -> None:
    title = f"{run.suite} could not be checked: {gap}"[:500]
    raise_once(session, Alert(**_place(branch, run), key=run.suite, title=title, run=run))


def _raise_dropped(session: Session, branch: Branch, run: Run, cases: tuple[str, ...]) -> None:
    alike = select(Alert).filter_by(**_place(branch, run), key=_dropped_key(run))
    for alert in session.scalars(alike).all():
        is_told = alert.state != "fixed" or (alert.run and alert.run.revision is run.revision)
        if is_told and alert.fault.all_cases.issuperset(cases):
            return
    title = f"{run.suite} no longer runs {listed(cases)}"[:500]
    alert = Alert(**_place(branch, run), key=_dropped_key(run), title=title, run=run)
    alert.footprint = Footprint((), "dropped", {VALUES: cases})
    session.add(alert)


def _standing_before(session: Session, branch: Branch, run: Run, key: str) -> list[Alert]:
    """The alerts that this run is late enough to answer."""
    query = select(Alert).filter_by(
        project_id=branch.project_id, branch=branch.name, kind="not_checked", key=key
    )
    names = (run.shown_target, run.requested_target or "any runner")
    return [
        alert
        for alert in session.scalars(query.where(STANDING, Alert.target.in_(names))).all()
        if alert.run is None
        or alert.run.revision is run.revision
        or not links_down_to(session, alert.run.revision, run.revision)
    ]


def _place(branch: Branch, run: Run) -> dict[str, object]:
    where = {"project_id": branch.project_id, "branch": branch.name, "target": run.shown_target}
    return {**where, "kind": "not_checked"}


def _dropped_key(run: Run) -> str:
    return f"{run.suite} dropped"
