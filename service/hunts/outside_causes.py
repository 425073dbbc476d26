"""Asks whether a hunt's good end has the symptoms too, and what has changed since it had none."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from copyhunt.analysis.environments import (
    Changes,
    OutsideCause,
    changed_packages,
    changed_tools,
    is_outside_slowdown,
    slowed_case,
)
from copyhunt.analysis.hunts import Answer, Question
from copyhunt.analysis.symptoms import Reading, Symptom, read_faults, read_slowdowns
from copyhunt.analysis.timings import CaseComparison, compare_cases
from copyhunt.model.report import Report
from copyhunt.service.hunts.commands import release_commands
from copyhunt.service.hunts.positions import good_position
from copyhunt.service.results.reports import load_outline, load_summaries
from copyhunt.service.store.models import Hunt, Probe, Run

_ARRAY_LIBRARIES = ("torch", "triton", "cupy", "numpy", "nvidia")


def recheck_of(hunt: Hunt) -> Question | None:
    """The probe that repeats the good end's earlier run, if the other probes give cause for it."""
    if hunt.earlier_run is None:
        return None
    faults = [symptom for symptom in hunt.symptoms if symptom.kind != "slowdown"]
    before = read_faults(faults, load_outline(hunt.earlier_run), hunt.known_faults, must_pass=True)
    # A fault in a case that the earlier run lacked may always have been there.
    keys = [s.key for s in hunt.symptoms if s.key not in before or before[s.key].shown is False]
    if len(hunt.line) > 1:
        suspected = _suspected_in_good_end(hunt, hunt.earlier_run)
        keys = [key for key in keys if key in suspected]
    return Question("recheck", good_position(hunt), tuple(keys)) if keys else None


def read_recheck(
    symptoms: Sequence[Symptom], earlier: Run, fresh: Run, known: Collection[str]
) -> Answer:
    faults = [symptom for symptom in symptoms if symptom.kind != "slowdown"]
    slowdowns = [symptom for symptom in symptoms if symptom.kind == "slowdown"]
    times = _read_times(slowdowns, earlier, fresh)
    # Rounds that were not taken in turn count only if they differ by the whole threshold.
    times |= {
        key: replace(r, shown=False) for key, r in times.items() if r.shown and not _is_over(r)
    }
    return read_faults(faults, load_outline(fresh), known) | times


def outside_cause(hunt: Hunt, earlier: Run, recheck: Probe) -> OutsideCause | None:
    """None if the recheck showed nothing, or no more than a machine's drift."""
    readings = {key: reading for key, reading in (recheck.answer or {}).items() if reading.shown}
    if not readings:
        return None
    before, after = load_outline(earlier), load_outline(recheck.run)
    packages = _likeliest_first(changed_packages(before.packages, after.packages), after)
    tools = changed_tools(before.environment, after.environment, checking_too=True)
    cases = {case.case: case for case in _compared(earlier, recheck.run)}
    has_changes = bool(packages or tools)
    is_explained = bool(after.disturbances) and not has_changes  # as by another user of the GPU
    symptoms, times = [], []
    shown = [symptom for symptom in hunt.symptoms if symptom.key in readings]
    for symptom in sorted(shown, key=lambda each: -(readings[each.key].ratio or 0)):
        if symptom.kind == "slowdown":
            case, threshold = cases[symptom.cases[0]], readings[symptom.key].threshold
            is_slower = is_outside_slowdown(
                case, symptom.metric, symptom.ratio or 1, threshold, has_changes=has_changes
            )
            if is_explained or not is_slower:
                continue
            times.append(slowed_case(case, symptom.metric))
        symptoms.append(symptom)
    if not symptoms:
        return None
    keys = tuple(symptom.key for symptom in symptoms)
    cause = OutsideCause(keys, earlier.id, recheck.run_id, packages, tools, tuple(times))
    return replace(cause, commands=release_commands(earlier, set(before.cases), symptoms, packages))


def _suspected_in_good_end(hunt: Hunt, earlier: Run) -> set[str]:
    """From the first probe, which ran it for a fault or timed it in turn with the bad end."""
    first = hunt.probes[0]
    if first.question.base is None or first.run.status != "done":
        return {key for key, reading in (first.answer or {}).items() if reading.shown}
    times = _read_times(hunt.symptoms, earlier, first.run, baseline=True)
    return {key for key, reading in times.items() if _is_over(reading)}


def _read_times(
    slowdowns: Sequence[Symptom], earlier: Run, fresh: Run, *, baseline: bool = False
) -> Answer:
    cases = _compared(earlier, fresh, baseline=baseline)
    return read_slowdowns(slowdowns, cases, load_outline(earlier))


def _is_over(reading: Reading) -> bool:
    return bool(reading.is_above(1 + reading.threshold))


def _compared(earlier: Run, fresh: Run, *, baseline: bool = False) -> list[CaseComparison]:
    sides = load_summaries(earlier), load_summaries(fresh, baseline=baseline)
    on_host = earlier.reported_target.is_host
    return compare_cases(*sides, earlier.thresholds, on_host=on_host, sequential=False)


def _likeliest_first(changes: Changes, report: Report) -> Changes:
    """Those in a traceback, and then the libraries that kernels stand on."""
    logs = "\n".join([report.build_error or "", *(finding.log for finding in report.findings)])

    def rank(name: str) -> tuple[bool, bool, bool]:
        is_in_traceback = f"-packages/{name.replace('-', '_')}" in logs
        return None in changes[name], not is_in_traceback, not name.startswith(_ARRAY_LIBRARIES)

    return {name: changes[name] for name in sorted(changes, key=rank)}
