"""Reads evidence from a report that has no coverage: one of release 0.3 or before, or an import.

Such a report only counts a check's cases, so what it leaves out has to come from the names and
the wording that those releases used. No other module may read those.
"""

from copyhunt.analysis.evidence import Evidence, recorded_evidence, union
from copyhunt.model.report import (
    BENCHMARK,
    MAX_LISTED_CASES,
    SUPPORT,
    TIMING,
    VALUES,
    Check,
    Finding,
    Report,
)

_BLOCKED = "did not get through the values check"
_SAMPLING_TOOLS = ("racecheck", "initcheck", "synccheck")
_INCIDENTAL = ("found/", "random/")
_VALUES_ALONE = ("huge/", "repeat/", "graph/")


def evidence_of(report: Report) -> Evidence:
    if report.coverage is not None:
        return recorded_evidence(report, report.coverage)
    findings = [finding for finding in report.findings if finding.detector != SUPPORT]
    cut = {finding.fingerprint for finding in findings if len(finding.cases) >= MAX_LISTED_CASES}
    passed = {}
    for check in report.checks:
        # These two ran just the cases that the report lists, even if they then stopped.
        is_listed = check.reason is None or check.name in (VALUES, BENCHMARK)
        own = [f for f in findings if check.name in (f.detector, *f.also_detected_by)]
        if is_listed and check.name != TIMING and not any(f.fingerprint in cut for f in own):
            passed[check.name] = frozenset(report.cases) - union(f.cases for f in own)
    return Evidence(
        report,
        passed,
        {f.fingerprint: _by_check(f.detector, f.cases) for f in findings},
        frozenset(case for case in report.cases if case.startswith(_INCIDENTAL)),
        _unfinished(report),
        frozenset(c.name for c in report.checks if _took_a_sample(c, report)),
        frozenset(f.fingerprint for f in findings if f.fingerprint in cut or _is_of_a_test(f)),
    )


def _is_of_a_test(finding: Finding) -> bool:
    """It names the command, and not which of its tests failed."""
    return (finding.case or "").startswith("test/")


def _by_check(detector: str, cases: tuple[str, ...]) -> dict[str, frozenset[str]]:
    by_values = frozenset(case for case in cases if case.startswith(_VALUES_ALONE))
    if detector == VALUES or not by_values:
        return {detector: frozenset(cases)}
    return {detector: frozenset(cases) - by_values, VALUES: by_values}


def _took_a_sample(check: Check, report: Report) -> bool:
    return check.name in _SAMPLING_TOOLS and check.cases_run < len(report.cases)


def _unfinished(report: Report) -> list[Check]:
    unfinished = [
        check
        for check in report.checks
        if check.status == "not_checked" and not (report.findings and _BLOCKED in str(check.reason))
    ]
    if report.outcome == "not_checked" and not (unfinished or report.timing_only):
        return [Check("", "not_checked", "a check is missing")]
    return unfinished
