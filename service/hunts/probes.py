"""Turns a hunt's question into a run to queue, and that run's report into an answer."""

from dataclasses import dataclass, replace

from copyhunt.analysis.hunts import Answer, Question
from copyhunt.analysis.symptoms import Symptom, read_faults, read_slowdowns, symptoms_in
from copyhunt.model.job import Against, Options
from copyhunt.model.report import VALUES
from copyhunt.service.hunts.blames import timed_cases
from copyhunt.service.hunts.outside_causes import read_recheck
from copyhunt.service.hunts.positions import good_position, point_at
from copyhunt.service.results.comparisons import compare_runs
from copyhunt.service.results.reports import load_outline
from copyhunt.service.store.models import Hunt, Probe


@dataclass(frozen=True)
class NextProbe:
    question: Question
    revision: str
    seed: int
    options: Options
    against: Against | None


@dataclass(frozen=True)
class Survey:
    """What the two ends showed, in a hunt that a person asked for."""

    symptoms: tuple[Symptom, ...]
    known_faults: list[str]


def survey_of(hunt: Hunt) -> tuple[Question, Question]:
    first, last = good_position(hunt), len(hunt.line) - 1
    return Question("survey", first), Question("survey", last, base=first)


def read_survey(hunt: Hunt, probe: Probe) -> Survey | None:
    """None unless the probe is the survey's second, and both have reports."""
    if probe.question != survey_of(hunt)[1]:
        return None
    good = next(each.run for each in hunt.probes if each.answer is not None)
    if (good.status, probe.run.status) != ("done", "done"):
        return None
    comparison = compare_runs(good, probe.run).result
    old = (*comparison.base.findings, *comparison.findings.present)  # an edit may rename them
    known = list(dict.fromkeys(finding.fingerprint for finding in old))
    return Survey(tuple(symptoms_in(comparison)), known)


def next_probe(hunt: Hunt, question: Question) -> NextProbe:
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
    options = replace(_options_for(hunt, question), pins=head.pins)
    return NextProbe(question, head.revision, (repeated or hunt).seed, options, against)


def read_answer(hunt: Hunt, probe: Probe) -> Answer:
    run, question = probe.run, probe.question
    if run.status != "done":
        return {}
    report, symptoms = load_outline(run), _symptoms(hunt, question)
    if hunt.earlier_run and question.purpose == "recheck":
        return read_recheck(symptoms, hunt.earlier_run, run, hunt.known_faults)
    if question.base is None:
        return read_faults(symptoms, report, hunt.known_faults, must_pass=hunt.seeks_fix)
    return read_slowdowns(symptoms, timed_cases(run), report)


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
    if symptoms and not hunt.versions and all(symptom.kind != "build" for symptom in symptoms):
        options = replace(options, config_from=hunt.good.name)
    if question.base is None and question.purpose in ("ends", "confirm"):  # these end on a cause
        options = replace(options, repeats_failures=True)
    if options.release:
        release = replace(options.release, version=hunt.versions[question.head])
        options = replace(options, release=release)
    is_timed = question.base is not None or any(s.kind == "slowdown" for s in symptoms)
    return options if is_timed else replace(options, rounds=0)


def _symptoms(hunt: Hunt, question: Question) -> list[Symptom]:
    asked = set(question.symptoms)
    return [symptom for symptom in hunt.symptoms if symptom.key in asked]
