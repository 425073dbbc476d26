"""What an alert is about and a hunt looks for, and how to read it from a report."""

from collections.abc import Collection
from dataclasses import dataclass
from math import isfinite
from typing import Literal

from copyhunt.analysis.reports import ReportComparison, would_show
from copyhunt.analysis.support import SUPPORT
from copyhunt.analysis.timings import CaseComparison, is_slower, threshold_for
from copyhunt.analysis.verdicts import Level
from copyhunt.report import Finding, Metric, Report
from copyhunt.wording import headline, location

SymptomKind = Literal["finding", "support", "build", "slowdown"]

_CASES_KEPT = 3


@dataclass(frozen=True)
class Symptom:
    kind: SymptomKind
    key: str
    title: str
    cases: tuple[str, ...] = ()
    detector: str = ""
    nature: str = ""  # a finding's kind and access
    known: tuple[str, ...] = ()  # the findings that were there before it
    metric: Metric = "call"
    before: Level | None = None
    ratio: float | None = None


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


def symptom_of(finding: Finding, known: Collection[str] = ()) -> Symptom:
    cases = [*filter(None, [finding.case]), *finding.cases][:_CASES_KEPT]
    return Symptom(
        "support" if finding.detector == SUPPORT else "finding",
        finding.fingerprint,
        f"{headline(finding)}, {location(finding)}",
        tuple(dict.fromkeys((*cases, finding.regression_case_name))),
        finding.detector,
        _nature(finding),
        tuple(known),
    )


def slowdown(case: str, metric: Metric, before: Level | None) -> Symptom:
    title = f"{case} ({metric} time)"
    return Symptom("slowdown", f"{metric}:{case}", title, (case,), metric=metric, before=before)


def symptoms_in(comparison: ReportComparison) -> list[Symptom]:
    """All that is, or may be, worse in the head."""
    if comparison.head.build_error is not None:
        return [BROKEN_BUILD]
    known = [finding.fingerprint for finding in comparison.base.findings]
    return [
        *(symptom_of(finding, known) for finding in comparison.new_findings),
        *(
            slowdown(case.case, metric, case.base.levels[metric])
            for case in comparison.cases
            for metric, result in case.results.items()
            if result.verdict == "slower" or (result.verdict == "inconclusive" and result.ratio > 1)
        ),
    ]


def is_shown(symptom: Symptom, report: Report) -> bool | None:
    """For any symptom but a slowdown, which one report cannot show."""
    if symptom.kind == "build":
        has_started = bool(report.cases or report.unsupported)
        return True if report.build_error is not None else False if has_started else None
    is_refused = any(case in report.unsupported for case in symptom.cases)
    has_run = not set(symptom.cases).isdisjoint(report.cases)
    if symptom.kind == "support":
        return is_refused if is_refused or has_run else None
    if any(finding.fingerprint == symptom.key for finding in report.findings):
        return True
    is_absent = would_show(report, symptom.detector, symptom.cases) or (is_refused and not has_run)
    return False if is_absent else None


def read_faults(symptoms: Collection[Symptom], report: Report) -> dict[str, Reading]:
    """A fault's line may have been rewritten since it came in, so its like counts as well."""
    hunted = {symptom.key for symptom in symptoms}

    def has_its_like(symptom: Symptom) -> bool:
        return any(
            finding.fingerprint not in (*hunted, *symptom.known)
            and _nature(finding) == symptom.nature
            and not set(symptom.cases).isdisjoint(finding.cases)
            for finding in report.findings
        )

    return {
        symptom.key: Reading(has_its_like(symptom) or is_shown(symptom, report))
        for symptom in symptoms
    }


def read_slowdowns(
    symptoms: Collection[Symptom], cases: list[CaseComparison], report: Report
) -> dict[str, Reading]:
    results = {(case.case, metric): r for case in cases for metric, r in case.results.items()}
    readings = {}
    for symptom in symptoms:
        readings[symptom.key] = Reading(None)
        if result := results.get((symptom.cases[0], symptom.metric)):
            limit = threshold_for(report.thresholds, symptom.metric, on_host=report.target.is_host)
            interval = result.interval if isfinite(result.interval[1]) else ()
            readings[symptom.key] = Reading(is_slower(result, limit), result.ratio, interval, limit)
    return readings


def _nature(finding: Finding) -> str:
    return f"{finding.kind} {finding.access or ''}".strip()
