"""Keeps a hunt in the store, and turns each of its questions into a run."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy.orm import Session

from copyhunt.analysis.hunts import DEFAULT_BUDGET, Answer, Cause, HuntState, Question, progress_of
from copyhunt.analysis.reports import timed_sides
from copyhunt.analysis.symptoms import (
    Symptom,
    read_faults,
    read_slowdowns,
    survey_doubts,
    symptoms_in,
)
from copyhunt.analysis.timings import compare_cases
from copyhunt.model.job import Against, Options
from copyhunt.model.report import VALUES
from copyhunt.service.errors import ConflictError
from copyhunt.service.hunts.explanations import explanations_of
from copyhunt.service.hunts.known_faults import known_faults
from copyhunt.service.hunts.outside_causes import outside_cause, read_recheck, recheck_of
from copyhunt.service.jobs import queue
from copyhunt.service.projects.revisions import revision_named
from copyhunt.service.results.comparisons import compare_runs
from copyhunt.service.results.reports import load_outline, load_summaries
from copyhunt.service.store.models import Blame, Hunt, Probe, Run, now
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
    )
    session.add(hunt)
    session.flush()
    advance(session, hunt)
    return hunt


def advance(session: Session, hunt: Hunt) -> Run | None:
    """Takes in the last probe's answer. Returns the run to wait for, or None at the end."""
    if hunt.status != "running":
        return None
    last = hunt.probes[-1] if hunt.probes else None
    if last and last.answer is None:
        if not last.run.is_over:
            return last.run
        if last.run.status == "done" or not hunt.is_local:  # else it was interrupted: ask again
            last.answer = _answer(hunt, last)
        hunt.target = last.run.target or hunt.target  # "V100" must not come to mean another one

    answers = answers_of(hunt)
    progress = _progress(hunt, answers)
    hunt.confirmed = list(progress.confirmed)
    oldest_first = progress.causes[::-1] if hunt.seeks_fix else progress.causes
    hunt.causes = tuple(_blame(hunt, cause) for cause in oldest_first)
    if progress.question is None and (recheck := recheck_of(hunt)) and recheck not in answers:
        progress.question = recheck
    if progress.question and len(answers) < hunt.budget:
        return _ask(session, hunt, progress.question)
    if progress.question:
        progress.doubts.append(f"its budget of {hunt.budget} probes ran out")
    _conclude(hunt, progress)
    return None


def cancel(hunt: Hunt) -> None:
    if hunt.status not in ("running", "cancelled"):
        raise ConflictError(f"hunt {hunt.id} has already ended")
    hunt.status, hunt.finished_at = "cancelled", now()
    for probe in hunt.probes:
        if not probe.run.is_over:
            queue.cancel(probe.run)


def answers_of(hunt: Hunt) -> dict[Question, Answer]:
    return {probe.question: probe.answer for probe in hunt.probes if probe.answer is not None}


def _blame(hunt: Hunt, cause: Cause) -> Blame:
    """Of the two ends of a step, the newer one is what changed."""
    step = hunt.line[cause.good : cause.bad + 1]
    names = tuple(step[::-1] if hunt.seeks_fix else step)[1:]
    commits, versions = ((), names) if hunt.versions else (names, ())
    return Blame(commits, cause.symptoms, versions, explanations_of(hunt, cause))


def _conclude(hunt: Hunt, progress: HuntState) -> None:
    last = hunt.probes[-1] if hunt.probes else None
    if hunt.earlier_run and last and last.question.purpose == "recheck":
        hunt.outside = outside_cause(hunt, hunt.earlier_run, last)
        ratios = [r.ratio for r in (last.answer or {}).values() if r.shown and r.ratio]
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


def _progress(hunt: Hunt, answers: dict[Question, Answer]) -> HuntState:
    last = len(hunt.line) - 1
    if hunt.branch is not None:
        return progress_of(last, hunt.symptoms, answers)
    # A hunt that a person asked for must first learn what is wrong.
    survey = (Question("survey", 0), Question("survey", last, base=0))
    if unasked := [question for question in survey if question not in answers]:
        return HuntState(unasked[0])
    good, bad = [probe.run for probe in hunt.probes if probe.answer is not None][:2]
    if failed := next((run for run in (good, bad) if run.status != "done"), None):
        return HuntState(doubts=[f"{failed.short_name} could not be run: {failed.error}"])
    comparison = compare_runs(good, bad).result
    if not hunt.symptoms:
        hunt.symptoms = tuple(symptoms_in(comparison))
    progress = progress_of(last, hunt.symptoms, answers)
    progress.doubts += survey_doubts(comparison, hunt.options, has_cause=bool(progress.causes))
    if comparison.findings.fixed and not (hunt.symptoms or hunt.seeks_fix):
        fixed = counted(len(comparison.findings.fixed), "fault")
        progress.remarks.append(f"the newer end has fixed {fixed}, and --fixed finds where")
    return progress


def _ask(session: Session, hunt: Hunt, question: Question) -> Run:
    against = None
    if question.base is not None:
        metrics = tuple(dict.fromkeys(symptom.metric for symptom in _symptoms(hunt, question)))
        version = hunt.versions[question.base] if hunt.versions else None
        # Only these can end on a cause.
        explains = question.purpose in ("ends", "confirm") and not hunt.seeks_fix
        base = _commit_at(hunt, question.base)
        against = Against(base, metrics, question.split, version, explains)
    # A recheck has the earlier run's seed, so that only the environment differs from it.
    repeated = hunt.earlier_run if question.purpose == "recheck" else None
    run = queue.enqueue(
        session,
        revision_named(session, hunt.bad.project, _commit_at(hunt, question.head)),
        hunt.suite,
        hunt.target,
        seed=repeated.seed if repeated else hunt.seed,
        origin="hunt",
        options=_options_for(hunt, question),
        against=against,
        needs=hunt.needs,
        priority=_PRIORITY,
        attempts=1 if hunt.is_local else queue.ATTEMPTS,
    )
    hunt.probes.append(Probe(run=run, question=question))
    session.flush()
    return run


def _commit_at(hunt: Hunt, position: int) -> str:
    return hunt.bad.name if hunt.versions else hunt.commits[position]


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
        options = replace(options, terms=hunt.commits[0])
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
        return read_recheck(symptoms, hunt.earlier_run, run, known_faults(hunt))
    if question.base is None:
        return read_faults(symptoms, report, known_faults(hunt), must_pass=hunt.seeks_fix)
    sides = timed_sides(run, run, load_summaries, alternated=True)
    cases = compare_cases(*sides, report.thresholds, on_host=report.target.is_host, sequential=True)
    return read_slowdowns(symptoms, cases, report)


def _symptoms(hunt: Hunt, question: Question) -> list[Symptom]:
    asked = set(question.symptoms)
    return [symptom for symptom in hunt.symptoms if symptom.key in asked]
