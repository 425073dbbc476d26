"""Writes down a hunt's answer: who changed what, by how much, and the command that shows it."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy.orm import object_session

from copyhunt.analysis.environments import SlowedCase, slowed_case
from copyhunt.analysis.hunts import Cause
from copyhunt.analysis.inner_hunts import MAX_READ, NestedCause
from copyhunt.analysis.reports import timed_sides
from copyhunt.analysis.symptoms import about_symptoms
from copyhunt.analysis.timings import CaseComparison, compare_cases
from copyhunt.model.explanation import Explanation
from copyhunt.service.hunts.commands import comparing_command
from copyhunt.service.hunts.positions import point_at
from copyhunt.service.projects.revisions import revisions_named
from copyhunt.service.results.package_sets import packages_changed
from copyhunt.service.results.reports import load_outline, load_summaries
from copyhunt.service.store.models import Blame, Hunt, Run
from copyhunt.wording import listed, version_changes

_MAX_TIMES = 20


def outer_blame(hunt: Hunt, cause: Cause) -> Blame:
    """Of the two ends of a step, the newer one is what changed."""
    step = hunt.line[cause.good : cause.bad + 1]
    names = tuple(step[::-1] if hunt.seeks_fix else step)[1:]
    commits, versions = ((), names) if hunt.versions else (names, ())
    return Blame(commits, cause.symptoms, versions, explanations_of(hunt, cause))


def release_blame(hunt: Hunt, cause: Cause) -> Blame:
    command = _command(hunt, cause, cause.symptoms)
    note = _other_packages(hunt, cause)
    return replace(outer_blame(hunt, cause), times=_times(hunt, cause), command=command, note=note)


def commit_blame(hunt: Hunt, nested: NestedCause) -> Blame:
    culprits = [point_at(hunt, position).change for position in nested.suspects[:MAX_READ]]
    within = [point_at(hunt, k).change.commit for k in nested.suspects] if nested.through else []
    contents = [each for each in hunt.merged_ranges.contents if each.position in nested.suspects]
    # No command can pin a submodule, so it runs the commit that moved it.
    unpinned = [cause for cause in nested.causes if not _is_in_submodule(hunt, cause)]
    return replace(
        outer_blame(hunt, nested.causes[0]),
        symptoms=nested.symptoms,
        explanations=explanations_of(hunt, nested.causes[-1]),
        within=tuple(within),
        files=tuple(dict.fromkeys(path for commit in contents for path in commit.files)),
        culprits=tuple(culprits),
        through=tuple(point_at(hunt, position).change for position in nested.through),
        note=nested.note,
        times=_times(hunt, nested.causes[-1]),
        command=_command(hunt, unpinned[-1], nested.symptoms),
    )


def blamed_titles(hunt: Hunt | None, causes: Sequence[Blame]) -> str:
    """Of the culprits, and of the merges that brought them in."""
    titles = []
    for cause in causes:
        titles += [change.title for change in (*cause.culprits, *cause.through)]
        if hunt and not cause.culprits and (session := object_session(hunt)):  # it still runs
            titles += [r.title for r in revisions_named(session, hunt.bad.project, cause.commits)]
    return "; ".join(dict.fromkeys(titles))


def timed_cases(run: Run) -> list[CaseComparison]:
    """A probe's own rounds against those of its base."""
    sides = timed_sides(run, run, load_summaries, alternated=True)
    on_host = run.reported_target.is_host
    return compare_cases(*sides, run.thresholds, on_host=on_host, sequential=True)


def _other_packages(hunt: Hunt, cause: Cause) -> str | None:
    """A release may need other versions of its own dependencies."""
    runs = {probe.question.head: probe.run for probe in hunt.probes if probe.run.packages}
    older, newer = (cause.bad, cause.good) if hunt.seeks_fix else (cause.good, cause.bad)
    if not {older, newer} <= runs.keys():
        return None
    changes = packages_changed(runs[older], runs[newer])
    others = version_changes({name: each for name, each in changes.items() if name != hunt.package})
    return (
        f"it needs other packages too, which may be the cause: {listed(others)}" if others else None
    )


def _is_in_submodule(hunt: Hunt, cause: Cause) -> bool:
    return any(point_at(hunt, end).change.submodule for end in (cause.good, cause.bad))


def _times(hunt: Hunt, cause: Cause) -> tuple[SlowedCase, ...]:
    """From the probes that timed this very step. The largest change comes first."""
    keys = set(cause.symptoms)
    symptoms = {symptom.key: symptom for symptom in hunt.symptoms if symptom.key in keys}
    times = {}
    for probe in hunt.probes:
        if probe.answer and probe.question.times_step(cause):
            cases = {case.case: case for case in timed_cases(probe.run)}
            for key, reading in probe.answer.items():
                if reading.shown and (symptom := symptoms.get(key)):
                    times[key] = slowed_case(cases[symptom.cases[0]], symptom.metric)
    largest = sorted(times.values(), key=lambda each: -each.ratio)[:_MAX_TIMES]
    if hunt.seeks_fix:  # whose search runs back in time
        largest = [replace(t, before=t.after, after=t.before, ratio=1 / t.ratio) for t in largest]
    return tuple(largest)


def _command(hunt: Hunt, cause: Cause, keys: tuple[str, ...]) -> str:
    """A finding's own repro command, or else a comparison of the step's two ends."""
    wanted = set(keys)
    symptoms = [symptom for symptom in hunt.symptoms if symptom.key in wanted]
    # The repro of a fault that has spread may be a case that failed before.
    fingerprints = {symptom.key for symptom in symptoms if not symptom.is_spread}
    runs = [p.run for p in hunt.probes if p.answer and p.question.head == cause.bad]
    for run in reversed(runs):
        for stored in run.findings:
            if stored.fingerprint in fingerprints and stored.finding.repro:
                return stored.finding.repro
    ends = (cause.bad, cause.good) if hunt.seeks_fix else (cause.good, cause.bad)
    old, new = (
        hunt.versions[k] if hunt.versions else point_at(hunt, k).revision[:10] for k in ends
    )
    return comparing_command(hunt, runs[-1], old, new, symptoms)


def explanations_of(hunt: Hunt, cause: Cause) -> tuple[Explanation, ...]:
    """Only a probe that timed the cause's own step knows what that step alone has changed."""
    keys = set(cause.symptoms)
    symptoms = [symptom for symptom in hunt.symptoms if symptom.key in keys]
    found: dict[tuple[str, ...], Explanation] = {}
    for probe in hunt.probes:
        if probe.answer and (probe.question.base, probe.question.head) == (cause.good, cause.bad):
            explanations = about_symptoms(load_outline(probe.run).explanations, symptoms)
            found |= {each.cases: each for each in explanations}
    return tuple(found.values())
