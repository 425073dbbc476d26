"""Picks the two runs that a comparison of two revisions rests on."""

from dataclasses import dataclass, replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.analysis.reports import ReportComparison, compare_reports, has_alternated
from copyhunt.analysis.timings import undecided
from copyhunt.plain import from_plain
from copyhunt.report import HOST, Target
from copyhunt.service.errors import NotFoundError
from copyhunt.service.models import Project, Run
from copyhunt.service.reports import load_outline, load_summaries
from copyhunt.service.revisions import find_revision
from copyhunt.service.targets import selects


@dataclass(frozen=True)
class RunComparison:
    base: Run
    head: Run
    result: ReportComparison


@dataclass(frozen=True)
class Side:
    project: Project
    revision: str
    target: str | None = None


def compare_runs(base: Run, head: Run) -> RunComparison:
    before, after = load_outline(base), load_outline(head)
    across = (base.target, base.revision.project_id) != (head.target, head.revision.project_id)
    alternated = has_alternated(before, after) and not across
    earlier = load_summaries(head, baseline=True) if alternated else load_summaries(base)
    result = compare_reports(before, after, (earlier, load_summaries(head)), across=across)
    return RunComparison(base, head, result)


def compare_revisions(
    session: Session, base: Side, head: Side, suite: str | None = None
) -> RunComparison:
    """Of runs with one suite: whole before partial, GPU before host, newest first.

    Both are from one target, unless the base names its own.
    """
    bases, heads = _finished_runs(session, base, "base"), _finished_runs(session, head, "head")
    for after in heads:
        alike = [
            run
            for run in bases
            if suite in (None, run.suite)
            and run.suite == after.suite
            and (base.target or run.target == after.target)
        ]
        if alike:  # a revision against itself is its last two runs
            return compare_runs(next((run for run in alike if run is not after), after), after)
    wanted = " as asked for" if base.target or head.target or suite else ""
    raise NotFoundError(f"the two revisions have no finished runs of one target and suite{wanted}")


def for_gate(comparison: RunComparison, suppressed: set[str]) -> RunComparison:
    """Suppressed findings count as present before, and only alternating rounds can say `slower`."""
    result = comparison.result
    new = [f for f in result.new_findings if f.fingerprint not in suppressed]
    present = [*result.present_findings, *(f for f in result.new_findings if f not in new)]
    result = replace(result, new_findings=new, present_findings=present)
    if not result.alternated and any(case.is_slower for case in result.cases):
        doubt = "a slowdown could not be confirmed, as the two did not take their rounds in turn"
        result = replace(result, cases=list(map(undecided, result.cases)), doubts=(doubt,))
    return replace(comparison, result=result)


def _finished_runs(session: Session, side: Side, field: str) -> list[Run]:
    revision = find_revision(session, side.project, side.revision, field)
    query = select(Run).where(Run.revision_id == revision.id, Run.status == "done")
    order = (Run.is_partial, Run.target == HOST.label, Run.id.desc())
    if runs := session.scalars(query.order_by(*order)).all():
        return [run for run in runs if side.target is None or selects(side.target, target_of(run))]
    raise NotFoundError(f"{revision.short_name} has no finished run yet", field)


def target_of(run: Run) -> Target:
    return from_plain(Target, (run.brief or {})["target"])
