"""Picks the two runs that a comparison of two revisions rests on."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.analysis.reports import ReportComparison, compare_reports
from copyhunt.plain import from_plain
from copyhunt.report import HOST, Target
from copyhunt.service.errors import NotFoundError
from copyhunt.service.models import Project, Revision, Run
from copyhunt.service.reports import load_report
from copyhunt.service.revisions import find_revision
from copyhunt.service.targets import selects


@dataclass(frozen=True)
class RunComparison:
    base: Run
    head: Run
    result: ReportComparison


def compare_runs(base: Run, head: Run) -> RunComparison:
    before, after = load_report(base), load_report(head)
    assert before is not None and after is not None, "both runs must be done"
    return RunComparison(base, head, compare_reports(before, after))


def compare_revisions(
    session: Session,
    project: Project,
    base: str,
    head: str,
    target: str | None = None,
    suite: str | None = None,
) -> RunComparison:
    """Of runs with one target and suite: whole before partial, GPU before host, newest first."""
    bases = _finished_runs(session, find_revision(session, project, base, "base"), "base")
    heads = _finished_runs(session, find_revision(session, project, head, "head"), "head")
    for after in heads:
        if suite in (None, after.suite) and _ran_on(after, target):
            alike = [run for run in bases if (run.target, run.suite) == (after.target, after.suite)]
            if alike:  # a revision against itself is its last two runs
                return compare_runs(next((run for run in alike if run is not after), after), after)
    wanted = " as asked for" if target or suite else ""
    raise NotFoundError(f"the two revisions have no finished runs of one target and suite{wanted}")


def _finished_runs(session: Session, revision: Revision, field: str) -> list[Run]:
    query = select(Run).where(Run.revision_id == revision.id, Run.status == "done")
    order = (Run.is_partial, Run.target == HOST.label, Run.id.desc())
    if runs := session.scalars(query.order_by(*order)).all():
        return list(runs)
    raise NotFoundError(f"{revision.short_name} has no finished run yet", field)


def _ran_on(run: Run, requested: str | None) -> bool:
    return requested is None or selects(requested, from_plain(Target, (run.report or {})["target"]))
