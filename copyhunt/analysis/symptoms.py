"""What an alert is about and a hunt looks for, and how to read it from a report."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from math import isfinite, log, sqrt
from typing import Literal

from copyhunt.analysis.evidence import evidence_of
from copyhunt.analysis.faults import (
    Footprint,
    Presence,
    footprints_in,
    function_of,
    match_faults,
    nature_of,
    presence,
)
from copyhunt.analysis.fingerprints import fingerprint
from copyhunt.analysis.gaps import Gap
from copyhunt.analysis.reports import ReportComparison
from copyhunt.analysis.timing_verdicts import RoundStats, compare_stats
from copyhunt.analysis.timings import CaseComparison, Summary, is_slower, threshold_for
from copyhunt.model.explanation import Explanation
from copyhunt.model.globs import matches
from copyhunt.model.job import Options
from copyhunt.model.report import NO_CASES, SUPPORT, TIMING, VALUES, Finding, Metric, Report
from copyhunt.model.summaries import CaseSummary
from copyhunt.wording import headline, listed, location

SymptomKind = Literal["finding", "support", "build", "slowdown"]

_CASES_KEPT = 3
_CURE_CONFIDENCE = 0.95
_IS_SHOWN: dict[Presence, bool] = {"shown": True, "fixed": False, "absent": False}


@dataclass(frozen=True)
class Symptom:
    kind: SymptomKind
    key: str
    title: str
    cases: tuple[str, ...] = ()
    detector: str = ""
    nature: str = ""  # a finding's kind and access
    metric: Metric = "call"
    before: RoundStats | None = None
    ratio: float | None = None
    is_spread: bool = False  # the finding was there before, in other cases
    values_before: CaseSummary | None = None
    unit: str | None = None  # of `before`
    function: str = ""  # that has a finding's line

    @property
    def footprint(self) -> Footprint:
        """As far as a probe, which runs only these cases, can see it."""
        nature = SUPPORT if self.kind == "support" else self.nature
        cases = {self.detector: self.cases}
        return Footprint(
            (self.key,),
            nature,
            cases,
            self.cases,
            is_spread=self.is_spread,
            before=self.values_before,
        )


@dataclass(frozen=True)
class Reading:
    """Whether one run shows a symptom. None: it cannot tell."""

    shown: bool | None
    ratio: float | None = None
    interval: tuple[float, ...] = ()
    threshold: float = 0

    def is_above(self, split: float) -> bool | None:
        return None if self.ratio is None else self.ratio > split


BROKEN_BUILD = Symptom("build", "build", "The build fails")


def symptom_of(finding: Finding, *, is_spread: bool = False) -> Symptom:
    cases = [*filter(None, [finding.case]), *finding.cases][:_CASES_KEPT]
    title = f"{headline(finding)}, {location(finding)}"
    if is_spread:
        title += f", spreads to {listed(finding.cases, 1)}"
    else:
        cases.append(finding.regression_case_name)
    return Symptom(
        "support" if finding.detector == SUPPORT else "finding",
        finding.fingerprint,
        title,
        tuple(dict.fromkeys(cases)),
        finding.detector,
        nature_of(finding),
        is_spread=is_spread,
        values_before=finding.before,
        function=function_of(finding),
    )


def slowdown(
    case: str, metric: Metric, before: RoundStats | None, ratio: float | None = None
) -> Symptom:
    key, title = f"{metric}:{case}", f"{case} ({metric} time)"
    return Symptom("slowdown", key, title, (case,), metric=metric, before=before, ratio=ratio)


def about_symptoms(
    explanations: Iterable[Explanation], symptoms: Iterable[Symptom]
) -> list[Explanation]:
    cases = {symptom.cases[0] for symptom in symptoms if symptom.kind == "slowdown"}
    return [each for each in explanations if cases.intersection(each.cases)]


def symptoms_in(comparison: ReportComparison) -> list[Symptom]:
    """All that is, or may be, worse in the head."""
    if comparison.base.build_error is not None:
        return []
    if comparison.head.build_error is not None:
        return [BROKEN_BUILD]
    return [
        *(symptom_of(finding) for finding in comparison.findings.new),
        *(symptom_of(finding, is_spread=True) for finding in comparison.findings.spread),
        *(
            slowdown(case.case, metric, case.base.stats[metric])
            for case in comparison.cases
            for metric, result in case.results.items()
            if result.verdict == "slower" or (result.verdict == "inconclusive" and result.ratio > 1)
        ),
    ]


def survey_doubts(comparison: ReportComparison, options: Options, *, has_cause: bool) -> list[str]:
    """Why a hunt cannot say that its ends do not differ, or differ only by what it has found."""
    base, head, findings = comparison.base, comparison.head, comparison.findings
    if base.build_error is not None:
        return ["the good revision does not build"]
    if head.build_error is not None:
        return []
    idle = _unmatched_globs(options.cases, head)
    doubts = [f"no case matches {listed(idle)}"] if idle else []
    if comparison.flaky:
        doubts.append(f"{listed(comparison.flaky)} fails only at times, so it is flaky")
    suppressed = {finding.fingerprint for finding in findings.suppressed}
    if old := [f for f in findings.present if f.fingerprint not in suppressed]:
        doubts.append(f"the good end has a fault too: {headline(old[0])}, {location(old[0])}")
    if comparison.timed_only_in_head:
        doubts.append(
            f"the good end lacks {listed(comparison.timed_only_in_head)}; start from a commit "
            "that has it, or give a copyhunt.toml that runs it everywhere with --config"
        )
    # The hunt itself goes on to confirm a slowdown or to rule it out.
    gaps = [gap for gap in comparison.missing if gap.kind != "unconfirmed"]
    gaps = [gap for gap in gaps if not _was_left_out(gap, options)]
    if has_cause:
        gaps = [gap for gap in gaps if not _follows_from_a_fault(gap, comparison)]
    return doubts + [str(gap) for gap in gaps]


def _unmatched_globs(globs: Iterable[str], report: Report) -> list[str]:
    names = (*report.cases, *report.unsupported, *report.skipped)
    if not names and all(check.reason != NO_CASES for check in report.checks):
        return []  # the run could not start, which says nothing about the globs
    return [glob for glob in globs if not any(matches(name, [glob]) for name in names)]


def _was_left_out(gap: Gap, options: Options) -> bool:
    """The person chose the checks, so the hunt speaks of those alone."""
    is_optional = gap.kind == "unfinished" and gap.check not in ("", VALUES, TIMING)
    return is_optional and bool(options.why_left_out(gap.check))


def _follows_from_a_fault(gap: Gap, comparison: ReportComparison) -> bool:
    """A fault keeps the head's other checks from some cases."""
    has_fault = bool(comparison.findings.new or comparison.findings.spread)
    is_kept_away = gap.kind == "unchecked" and bool(gap.check) and has_fault
    return gap.kind == "nothing_compared" or is_kept_away


def build_presence(report: Report) -> Presence:
    if report.build_error is not None:
        return "shown"
    return "fixed" if report.cases or report.unsupported else "unknown"


def read_faults(
    symptoms: Collection[Symptom],
    report: Report,
    known: Collection[str] = (),
    *,
    must_pass: bool = False,
) -> dict[str, Reading]:
    """For any symptoms but slowdowns, which one report cannot show.

    `known` has the fingerprints of the faults that were there before the symptoms.
    With `must_pass`, a revision that refuses or lacks a fault's cases is not free of it.
    """
    evidence, faults = evidence_of(report), [symptom.footprint for symptom in symptoms]
    # A fault that was there before is not one of these, however like them it is.
    others = set(known)
    # Nor is an operator's failed import, though it fails every case.
    others |= {fingerprint(operator.name, "import") for operator in report.operators}
    others -= {symptom.key for symptom in symptoms}
    seen = [each for each in footprints_in(evidence) if each.fingerprints[0] not in others]
    readings, flaky = {}, set(report.flaky)
    matched = match_faults(faults, seen, report)
    for symptom, fault, match in zip(symptoms, faults, matched, strict=True):
        if match and symptom.key in known and _is_its_namesake(symptom, match):
            match = None
        found = (
            build_presence(report) if symptom.kind == "build" else presence(fault, evidence, match)
        )
        is_flaky = match is not None and bool(flaky) and match.all_cases & evidence.ran <= flaky
        is_unproven = is_flaky or (must_pass and found == "absent")
        readings[symptom.key] = Reading(None if is_unproven else _IS_SHOWN.get(found))
    return readings


def _is_its_namesake(symptom: Symptom, older: Footprint) -> bool:
    """A copy of a known fault's line takes its fingerprint, if it is added above it."""
    functions = {symptom.function, older.site.function}
    return not symptom.is_spread and all(functions) and len(functions) == 2


def read_slowdowns(
    symptoms: Collection[Symptom], cases: list[CaseComparison], report: Report
) -> dict[str, Reading]:
    results = {(case.case, metric): r for case in cases for metric, r in case.results.items()}
    readings, on_host = {}, report.target.is_host
    for symptom in symptoms:
        readings[symptom.key] = Reading(None)
        if result := results.get((symptom.cases[0], symptom.metric)):
            threshold = threshold_for(report.thresholds, symptom.metric, on_host=on_host)
            interval = result.interval if isfinite(result.interval[1]) else ()
            shown = is_slower(result, threshold)
            readings[symptom.key] = Reading(shown, result.ratio, interval, threshold)
    return readings


def is_cured(symptom: Symptom, now: Summary, threshold: float) -> bool:
    """Whether a slowed case is back at its old time."""
    before, stats = symptom.before, now.in_unit(symptom.unit or now.unit).stats.get(symptom.metric)
    if not (before and stats and symptom.ratio):
        return False
    # The direction may have been corrected since. A turned-over mean has the opposite sign.
    if before.typical and (before.mean * log(before.typical) < 0) != now.higher_is_better:
        before = before.turned_over()
    result = compare_stats(before, stats, threshold, _CURE_CONFIDENCE)
    is_back = result.ratio <= min(sqrt(symptom.ratio), 1 + threshold)
    return is_back and result.interval[1] <= symptom.ratio
