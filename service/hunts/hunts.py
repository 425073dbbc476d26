"""Keeps a hunt in the store, and turns each of its questions into a run.

A hunt's only state is its probes' answers. Each time one arrives, the whole search is replayed
from them, and stops at the first question that has none. That becomes the next probe. The hunt's
own line is searched first, then its good end is rechecked, and then the search goes into the
merges and submodules that were blamed.
"""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.analysis.hunts import DEFAULT_BUDGET, Answer, Cause, HuntState, Question
from copyhunt.analysis.inner_hunts import InnerHunt, LineSearches
from copyhunt.analysis.symptoms import (
    Symptom,
    read_faults,
    read_slowdowns,
    survey_doubts,
    symptoms_in,
)
from copyhunt.model.job import Against, Options
from copyhunt.model.report import VALUES
from copyhunt.service.errors import ConflictError
from copyhunt.service.hunts.blames import commit_blame, outer_blame, release_blame, timed_cases
from copyhunt.service.hunts.outside_causes import outside_cause, read_recheck, recheck_of
from copyhunt.service.hunts.positions import good_position, point_at
from copyhunt.service.jobs import queue
from copyhunt.service.projects.revisions import revision_named
from copyhunt.service.results.comparisons import compare_runs
from copyhunt.service.results.reports import load_outline
from copyhunt.service.store.models import Hunt, Probe, Run, StoredFinding, now
from copyhunt.wording import counted, slower_by

_PRIORITY = 10


def hunt_after(
    session: Session,
    earlier: Run,
    run: Run,
    branch: str,
    commits: list[str],
    symptoms: Sequence[Symptom],
) -> Hunt:
    """Starts a hunt for what `run` showed and `earlier` did not. They may be of one commit."""
    hunt = Hunt(
        good=earlier.revision,
        bad=run.revision,
        earlier_run=earlier,
        commits=commits,
        branch=branch,
        target=run.target,
        suite=run.suite,
        seed=run.seed,
        needs=run.needs,
        budget=DEFAULT_BUDGET,
        symptoms=tuple(symptoms),
        known_faults=_fingerprints_in(session, earlier),
    )
    session.add(hunt)
    session.flush()
    advance(session, hunt)
    return hunt


def advance(session: Session, hunt: Hunt) -> Run | None:
    """Takes in the last probe's answer. Returns the run to wait for.

    There is none at the end, nor while the hunt waits for `read_suspects`.
    """
    if hunt.status != "running":
        return None
    if hunt.probes and (last := hunt.probes[-1]).answer is None:
        if not last.run.is_over:
            return last.run
        _take_answer(hunt, last)

    searches = LineSearches(hunt.symptoms, answers_of(hunt))
    progress, has_budget = _search_outer(hunt, searches), len(searches.answers) < hunt.budget
    if progress.question and has_budget:
        return _ask(session, hunt, progress.question)
    if progress.question:
        progress.doubts.append(f"its budget of {hunt.budget} probes ran out")

    if hunt.versions:
        hunt.causes = tuple(release_blame(hunt, each) for each in _oldest_first(hunt, progress))
    else:
        inner = _search_inner(hunt, progress, searches)
        if hunt.awaits_git:
            return None
        if searches.question and has_budget:
            return _ask(session, hunt, searches.question)
        hunt.causes = tuple(commit_blame(hunt, nested) for nested in inner.nested_causes)
    _conclude(hunt, progress)
    return None


def _take_answer(hunt: Hunt, probe: Probe) -> None:
    if probe.run.status == "done" or not hunt.is_local:  # else it was interrupted: ask again
        probe.answer = _answer(hunt, probe)
    hunt.target = probe.run.target or hunt.target  # "V100" must not come to mean another one


def _search_outer(hunt: Hunt, searches: LineSearches) -> HuntState:
    """Replays the search of the hunt's own line, and notes what that has found so far."""
    progress = _progress(hunt, searches)
    hunt.confirmed = list(progress.confirmed)
    hunt.causes = tuple(outer_blame(hunt, cause) for cause in _oldest_first(hunt, progress))
    recheck = None if progress.question else recheck_of(hunt)
    if recheck and recheck not in searches.answers:
        progress.question = recheck
    return progress


def _search_inner(hunt: Hunt, progress: HuntState, searches: LineSearches) -> InnerHunt:
    """Replays the search inside the blamed commits, and notes which git is yet to read."""
    inner = InnerHunt(progress.causes, hunt.merged_ranges, searches, seeks_fix=hunt.seeks_fix)
    hunt.awaits_git = bool(inner.unread)
    if inner.unread:
        hunt.merged_ranges = replace(
            hunt.merged_ranges, first=len(hunt.line), unread=tuple(inner.unread)
        )
    return inner


def _oldest_first(hunt: Hunt, progress: HuntState) -> list[Cause]:
    return progress.causes[::-1] if hunt.seeks_fix else progress.causes


def _fingerprints_in(session: Session, run: Run) -> list[str]:
    return list(session.scalars(select(StoredFinding.fingerprint).filter_by(run_id=run.id)))


def cancel(hunt: Hunt) -> None:
    if hunt.status not in ("running", "cancelled"):
        raise ConflictError(f"hunt {hunt.id} has already ended")
    hunt.status, hunt.finished_at = "cancelled", now()
    for probe in hunt.probes:
        if not probe.run.is_over:
            queue.cancel(probe.run)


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


def _conclude(hunt: Hunt, progress: HuntState) -> None:
    recheck = next((p for p in reversed(hunt.probes) if p.question.purpose == "recheck"), None)
    if hunt.earlier_run and recheck:
        hunt.outside = outside_cause(hunt, hunt.earlier_run, recheck)
        ratios = [r.ratio for r in (recheck.answer or {}).values() if r.shown and r.ratio]
        if hunt.outside:
            progress.remarks.append(hunt.outside.explanation)
        elif ratios:
            progress.remarks.append(
                f"the good end is {slower_by(max(ratios))} than in run {hunt.earlier_run_id}, "
                "which a change or drift in the machine may explain"
            )
    has_faults = any(symptom.kind != "slowdown" for symptom in hunt.symptoms)
    if hunt.outside and len(hunt.outside.symptoms) == len(hunt.symptoms):
        progress.doubts.clear()
    elif len(hunt.line) == 1 and has_faults:
        progress.doubts.append("a repeat of the commit's earlier run did not confirm it")
    hunt.status = "environment" if hunt.outside and not hunt.causes else progress.status
    hunt.reason = "; ".join([*progress.remarks, *progress.doubts]) or None
    hunt.finished_at = now()


def _progress(hunt: Hunt, searches: LineSearches) -> HuntState:
    if hunt.branch is not None:
        return search_own_line(hunt, searches)
    # A hunt that a person asked for must first learn what is wrong.
    first, last = good_position(hunt), len(hunt.line) - 1
    survey = (Question("survey", first), Question("survey", last, base=first))
    if unasked := [question for question in survey if question not in searches.answers]:
        return HuntState(unasked[0])
    good, bad = [probe.run for probe in hunt.probes if probe.answer is not None][:2]
    if failed := next((run for run in (good, bad) if run.status != "done"), None):
        return HuntState(doubts=[f"{failed.short_name} could not be run: {failed.error}"])
    comparison = compare_runs(good, bad).result
    if not hunt.symptoms:
        searches.symptoms = hunt.symptoms = tuple(symptoms_in(comparison))
        hunt.known_faults = [finding.fingerprint for finding in comparison.base.findings]
    progress = search_own_line(hunt, searches)
    progress.doubts += survey_doubts(comparison, hunt.options, has_cause=bool(progress.causes))
    if comparison.findings.fixed and not (hunt.symptoms or hunt.seeks_fix):
        fixed = counted(len(comparison.findings.fixed), "fault")
        progress.remarks.append(f"the newer end has fixed {fixed}, and --fixed finds where")
    return progress


def _ask(session: Session, hunt: Hunt, question: Question) -> Run:
    against, head = None, point_at(hunt, question.head)
    if question.base is not None:
        metrics = tuple(dict.fromkeys(symptom.metric for symptom in _symptoms(hunt, question)))
        version = hunt.versions[question.base] if hunt.versions else None
        # Only these can end on a cause.
        explains = question.purpose in ("ends", "confirm") and not hunt.seeks_fix
        base = point_at(hunt, question.base)
        against = Against(base.revision, metrics, question.split, version, explains, base.pins)
    # A recheck has the earlier run's seed, so that only the environment differs from it.
    repeated = hunt.earlier_run if question.purpose == "recheck" else None
    run = queue.enqueue(
        session,
        revision_named(session, hunt.bad.project, head.revision),
        hunt.suite,
        hunt.target,
        seed=repeated.seed if repeated else hunt.seed,
        origin="hunt",
        options=replace(_options_for(hunt, question), pins=head.pins),
        against=against,
        needs=hunt.needs,
        priority=_PRIORITY,
        attempts=1 if hunt.is_local else queue.ATTEMPTS,
    )
    hunt.probes.append(Probe(run=run, question=question))
    session.flush()
    return run


def _options_for(hunt: Hunt, question: Question) -> Options:
    options, symptoms = hunt.options, _symptoms(hunt, question)
    if symptoms:
        cases = [case for symptom in symptoms for case in symptom.cases]
        if hunt.earlier_run and question.purpose == "recheck":
            ran = set(load_outline(hunt.earlier_run).cases)
            cases = [case for case in cases if case in ran] or cases
        detectors = tuple(dict.fromkeys(symptom.detector or VALUES for symptom in symptoms))
        globs = tuple(dict.fromkeys(cases)) or options.cases
        options = replace(options, cases=globs, checks=detectors)
    if hunt.branch is None:  # or a commit could hide behind a skip or a threshold of its own
        options = replace(options, terms=hunt.good.name)
    if question.base is None and question.purpose in ("ends", "confirm"):  # these end on a cause
        options = replace(options, repeats_failures=True)
    if options.release:
        release = replace(options.release, version=hunt.versions[question.head])
        options = replace(options, release=release)
    is_timed = question.base is not None or any(s.kind == "slowdown" for s in symptoms)
    return options if is_timed else replace(options, rounds=0)


def _answer(hunt: Hunt, probe: Probe) -> Answer:
    run, question = probe.run, probe.question
    if run.status != "done":
        return {}
    report, symptoms = load_outline(run), _symptoms(hunt, question)
    if hunt.earlier_run and question.purpose == "recheck":
        return read_recheck(symptoms, hunt.earlier_run, run, hunt.known_faults)
    if question.base is None:
        return read_faults(symptoms, report, hunt.known_faults, must_pass=hunt.seeks_fix)
    return read_slowdowns(symptoms, timed_cases(run), report)


def _symptoms(hunt: Hunt, question: Question) -> list[Symptom]:
    asked = set(question.symptoms)
    return [symptom for symptom in hunt.symptoms if symptom.key in asked]
