"""Compares two stored runs, or the runs of two revisions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

from sqlalchemy.orm import Session

from copyhunt.analysis.reports import (
    ReportComparison,
    Terms,
    compare_reports,
    cover_of,
    has_alternated,
    timed_sides,
)
from copyhunt.analysis.waivers import Cover
from copyhunt.service.errors import NotFoundError
from copyhunt.service.results.footprints import suppressions
from copyhunt.service.results.moved_cases import moved_cases
from copyhunt.service.results.reports import load_outline, load_summaries, session_of
from copyhunt.service.results.run_choice import (
    Side,
    base_run,
    covers,
    finished_runs,
    natural_base,
    standing_runs,
)
from copyhunt.service.results.waivers import reviewers_waivers, waivers_of_gate
from copyhunt.service.store.models import Run, StoredWaiver


@dataclass(frozen=True)
class RunComparison:
    base: Run
    head: Run
    result: ReportComparison
    across: bool  # of two targets or two subjects
    # The other pairs of runs that stand for the two revisions, if it was chosen among several.
    others: tuple["RunComparison", ...] = ()

    @property
    def is_gate(self) -> bool:
        return self.head.base_name == self.base.revision.name and not self.across

    @property
    def waivable(self) -> Cover:
        """What a reviewer could let pass."""
        return cover_of(self.result) if self.is_gate and self.head.origin != "hunt" else Cover()

    @property
    def waivers(self) -> list[StoredWaiver]:
        return reviewers_waivers(self.base, self.head) if self.is_gate else []


class Comparer:
    """Reads each run once, however many comparisons it is in."""

    def __init__(self, accept: Sequence[str] = (), *, waives: bool = True) -> None:
        self._waives = waives
        self.outline, self.summaries = cache(load_outline), cache(load_summaries)
        self._accept, self._suppressions = tuple(accept), cache(suppressions)

    def compare(self, base: Run, head: Run, *, moved_only: bool = False) -> RunComparison:
        """With `moved_only`, cases may lack their names, and steady ones be left out."""
        before, after = self.outline(base), self.outline(head)
        across = (base.target, base.revision.project_id) != (head.target, head.revision.project_id)
        is_gate = head.base_name == base.revision.name and not across
        terms = Terms(
            (*self._accept, *(head.accepted if is_gate else ())),
            tuple(self._suppressions(session_of(head), head.revision.project_id).values()),
            must_alternate=is_gate,
            across=across,
            waivers=waivers_of_gate(base, head) if is_gate and self._waives else (),
        )
        alternated = has_alternated(before, after, terms)
        can_skip = moved_only and not (alternated or across)
        if can_skip and (moved := moved_cases(base.level_set, head.level_set, before)):
            result = compare_reports(before, after, terms, moved.sides, moved.verdict_count)
        else:
            sides = timed_sides(base, head, self.summaries, alternated=alternated)
            result = compare_reports(before, after, terms, sides)
        return RunComparison(base, head, result, across)


def compare_runs(base: Run, head: Run, accept: Sequence[str] = ()) -> RunComparison:
    return Comparer(accept).compare(base, head)


def compare_revisions(
    session: Session, base: Side, head: Side, suite: str | None = None, accept: Sequence[str] = ()
) -> RunComparison:
    """Compares each run that stands for the head with the base's of its target and suite.

    The base may name another target.
    """
    bases, heads = finished_runs(session, base, "base"), finished_runs(session, head, "head")
    # Two subjects share the timed cases that their suites have in common.
    for any_suite in (False, base.project is not head.project):
        pairs = []
        for after in _standing(heads, suite):
            alike = [
                run
                for run in bases
                if (any_suite or run.suite == after.suite)
                and (base.target or run.target == after.target)
            ]
            pairs += [(before, after) for before in _bases_for(session, after, alike)]
        if pairs:
            return _most_telling(pairs, accept)
    wanted = " as asked for" if base.target or head.target or suite else ""
    raise NotFoundError(f"the two revisions have no finished runs of one target and suite{wanted}")


def compare_with_earlier(session: Session, head: Side, suite: str | None = None) -> RunComparison:
    heads = _standing(finished_runs(session, head, "head"), suite)
    if pairs := [(earlier, run) for run in heads if (earlier := natural_base(session, run))]:
        return _most_telling(pairs, ())
    raise NotFoundError("no earlier revision has a run of the same target and suite", "base")


def _standing(runs: list[Run], suite: str | None) -> list[Run]:
    return standing_runs(run for run in runs if suite in (None, run.suite))


def _bases_for(session: Session, head: Run, alike: list[Run]) -> list[Run]:
    """The one that covers the head. If none does, each that stands may know something of it."""
    others = [run for run in alike if run is not head]
    if not others:  # a revision against itself is its last two runs, or else its only one
        return alike
    if (gate_base := base_run(session, head)) in others:
        return [gate_base]
    standing = standing_runs(others)
    full = (run for run in standing if not run.is_partial or covers(run, head))
    return list(islice(full, 1)) or standing


def _most_telling(pairs: list[tuple[Run, Run]], accept: Sequence[str]) -> RunComparison:
    """The one with the worst verdict, and of those the first.

    A partial run lacks cases by choice. Beside whole runs, it counts only if it shows a harm.
    """
    comparer = Comparer(accept)
    comparisons = [comparer.compare(*pair) for pair in pairs]

    def order(each: RunComparison) -> tuple[bool, bool, bool]:
        verdict, is_partial = each.result.verdict, each.base.is_partial or each.head.is_partial
        return verdict != "worse", is_partial, verdict == "passed"

    chosen, *others = sorted(comparisons, key=order)
    return replace(chosen, others=tuple(others))
