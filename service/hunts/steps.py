"""Works out what a stored hunt does next. Nothing here changes it.

A hunt's only state is its probes' answers. Each time one arrives, the whole search is replayed
from them, and stops at the first question that has none. That becomes the next probe. The hunt's
own line is searched first, then its good end is rechecked, and then the search goes into the
merges and submodules that were blamed.
"""

from dataclasses import dataclass, replace

from copyhunt.analysis.environments import OutsideCause
from copyhunt.analysis.hunts import Answer, Cause, HuntState, Question
from copyhunt.analysis.inner_hunts import InnerHunt, LineSearches
from copyhunt.analysis.symptoms import survey_doubts
from copyhunt.model.merged_ranges import MergedRanges
from copyhunt.service.hunts.blames import commit_blame, outer_blame, release_blame
from copyhunt.service.hunts.outside_causes import outside_cause, recheck_of
from copyhunt.service.hunts.positions import good_position
from copyhunt.service.hunts.probes import NextProbe, next_probe, survey_of
from copyhunt.service.results.comparisons import compare_runs
from copyhunt.service.store.models import Blame, Hunt, HuntStatus
from copyhunt.wording import counted, slower_by


@dataclass(frozen=True)
class Step:
    """It has a probe to run, commits to ask git about, or the hunt's end."""

    confirmed: Answer
    causes: tuple[Blame, ...]
    probe: NextProbe | None = None
    unread_ranges: MergedRanges | None = None
    status: HuntStatus = "running"
    reason: str | None = None
    outside: OutsideCause | None = None


def next_step(hunt: Hunt) -> Step:
    """For a running hunt whose probes have been read."""
    searches = LineSearches(hunt.symptoms, answers_of(hunt))
    progress, has_budget = _progress(hunt, searches), len(searches.answers) < hunt.budget
    causes = _oldest_first(hunt, progress)
    step = Step(progress.confirmed, tuple(outer_blame(hunt, cause) for cause in causes))
    recheck = None if progress.question else recheck_of(hunt)
    if recheck and recheck not in searches.answers:
        progress.question = recheck
    if progress.question and has_budget:
        return replace(step, probe=next_probe(hunt, progress.question))
    if progress.question:
        progress.doubts.append(f"its budget of {hunt.budget} probes ran out")

    if hunt.versions:
        blames = tuple(release_blame(hunt, cause) for cause in causes)
    else:
        inner = InnerHunt(progress.causes, hunt.merged_ranges, searches, seeks_fix=hunt.seeks_fix)
        if inner.unread:
            ranges = replace(hunt.merged_ranges, first=len(hunt.line), unread=tuple(inner.unread))
            return replace(step, unread_ranges=ranges)
        if searches.question and has_budget:
            return replace(step, probe=next_probe(hunt, searches.question))
        blames = tuple(commit_blame(hunt, nested) for nested in inner.nested_causes)
    return _ending(hunt, progress, replace(step, causes=blames))


def answers_of(hunt: Hunt) -> dict[Question, Answer]:
    return {probe.question: probe.answer for probe in hunt.probes if probe.answer is not None}


def search_own_line(hunt: Hunt, searches: LineSearches) -> HuntState:
    """If the line starts before the good end, its start is first shown to be good too."""
    line, keys = range(len(hunt.line)), [symptom.key for symptom in hunt.symptoms]
    if good_position(hunt) == 0 or not keys:
        return searches.search(line, keys)
    check = searches.search([good_position(hunt), 0], keys)
    if check.question:
        return HuntState(check.question)
    # A fault that is there already has no cause on the line, but a slowdown may have grown.
    keys = [s.key for s in hunt.symptoms if s.kind == "slowdown" or s.key not in check.confirmed]
    progress, fork = searches.search(line, keys), hunt.commits[0][:10]
    progress.remarks.append(f"the search started from {fork}, where the two ends' histories part")
    for kind, found in (("has it too", check.confirmed), ("gave no clear answer", check.unclear)):
        if titles := [symptom.title for symptom in hunt.symptoms if symptom.key in found]:
            progress.doubts.append(f"{fork} {kind}: {titles[0]}")
    if check.confirmed:
        progress.doubts.append(f"--fixed finds what cured it between {fork} and the good end")
    if not (progress.question or progress.causes or progress.doubts):
        # Each side of the fork may have too little of a slowdown to show it.
        ends = searches.search([good_position(hunt), line[-1]], keys)
        progress.question = ends.question
        if ends.confirmed or ends.unclear:
            progress.doubts.append(f"neither end differs clearly from {fork}, yet they may differ")
    return progress


def _oldest_first(hunt: Hunt, progress: HuntState) -> list[Cause]:
    return progress.causes[::-1] if hunt.seeks_fix else progress.causes


def _ending(hunt: Hunt, progress: HuntState, step: Step) -> Step:
    recheck = next((p for p in reversed(hunt.probes) if p.question.purpose == "recheck"), None)
    outside = None
    if hunt.earlier_run and recheck:
        outside = outside_cause(hunt, hunt.earlier_run, recheck)
        ratios = [r.ratio for r in (recheck.answer or {}).values() if r.shown and r.ratio]
        if outside:
            progress.remarks.append(outside.explanation)
        elif ratios:
            progress.remarks.append(
                f"the good end is {slower_by(max(ratios))} than in run {hunt.earlier_run_id}, "
                "which a change or drift in the machine may explain"
            )
    has_faults = any(symptom.kind != "slowdown" for symptom in hunt.symptoms)
    if outside and len(outside.symptoms) == len(hunt.symptoms):
        progress.doubts.clear()
    elif len(hunt.line) == 1 and has_faults:
        progress.doubts.append("a repeat of the commit's earlier run did not confirm it")
    status: HuntStatus = "environment" if outside and not step.causes else progress.status
    reason = "; ".join([*progress.remarks, *progress.doubts]) or None
    return replace(step, status=status, reason=reason, outside=outside)


def _progress(hunt: Hunt, searches: LineSearches) -> HuntState:
    if hunt.branch is not None:
        return search_own_line(hunt, searches)
    # A hunt that a person asked for must first learn what is wrong.
    if unasked := [question for question in survey_of(hunt) if question not in searches.answers]:
        return HuntState(unasked[0])
    good, bad = [probe.run for probe in hunt.probes if probe.answer is not None][:2]
    if failed := next((run for run in (good, bad) if run.status != "done"), None):
        return HuntState(doubts=[f"{failed.short_name} could not be run: {failed.error}"])
    comparison = compare_runs(good, bad).result
    progress = search_own_line(hunt, searches)
    progress.doubts += survey_doubts(comparison, hunt.options, has_cause=bool(progress.causes))
    if comparison.findings.fixed and not (hunt.symptoms or hunt.seeks_fix):
        fixed = counted(len(comparison.findings.fixed), "fault")
        progress.remarks.append(f"the newer end has fixed {fixed}, and --fixed finds where")
    return progress
