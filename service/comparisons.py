"""Compares two stored runs, or the runs of two revisions."""

from dataclasses import dataclass, replace
from functools import cache

from sqlalchemy.orm import Session

from copyhunt.analysis.reports import ReportComparison, compare_reports, has_alternated
from copyhunt.analysis.timings import undecided
from copyhunt.service.errors import NotFoundError
from copyhunt.service.level_sets import moved_cases
from copyhunt.service.models import Run
from copyhunt.service.reports import load_outline, load_summaries
from copyhunt.service.run_choice import Side, finished_runs, natural_base


@dataclass(frozen=True)
class RunComparison:
    base: Run
    head: Run
    result: ReportComparison
    across: bool  # of two targets or two subjects


class Comparer:
    """Reads each run once, however many comparisons it is in."""

    def __init__(self) -> None:
        self.outline, self.summaries = cache(load_outline), cache(load_summaries)

    def compare(self, base: Run, head: Run, *, moved_only: bool = False) -> RunComparison:
        """With `moved_only`, cases may lack their names, and steady ones be left out."""
        before, after = self.outline(base), self.outline(head)
        across = (base.target, base.revision.project_id) != (head.target, head.revision.project_id)
        alternated = has_alternated(before, after) and not across
        is_plain = moved_only and not (alternated or across)
        if moved := is_plain and moved_cases(base.level_set, head.level_set, after):
            sides, verdicts = moved
        else:
            earlier = self.summaries(head, baseline=True) if alternated else self.summaries(base)
            sides, verdicts = (earlier, self.summaries(head)), None
        result = compare_reports(before, after, sides, across=across, verdicts=verdicts)
        return RunComparison(base, head, result, across)


def compare_runs(base: Run, head: Run) -> RunComparison:
    return Comparer().compare(base, head)


def compare_revisions(
    session: Session, base: Side, head: Side, suite: str | None = None
) -> RunComparison:
    """Of runs with one suite: whole before partial, GPU before host, newest first.

    Both are from one target, unless the base names its own.
    """
    bases, heads = finished_runs(session, base, "base"), finished_runs(session, head, "head")
    # Two subjects share the timed cases that their suites have in common.
    for any_suite in (False, base.project is not head.project):
        for after in heads:
            alike = [
                run
                for run in bases
                if suite in (None, after.suite)
                and (any_suite or run.suite == after.suite)
                and (base.target or run.target == after.target)
            ]
            if alike:  # a revision against itself is its last two runs
                return compare_runs(next((run for run in alike if run is not after), after), after)
    wanted = " as asked for" if base.target or head.target or suite else ""
    raise NotFoundError(f"the two revisions have no finished runs of one target and suite{wanted}")


def compare_with_earlier(session: Session, head: Side, suite: str | None = None) -> RunComparison:
    for run in finished_runs(session, head, "head"):
        if suite in (None, run.suite) and (earlier := natural_base(session, run)):
            return compare_runs(earlier, run)
    raise NotFoundError("no earlier revision has a run of the same target and suite", "base")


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
