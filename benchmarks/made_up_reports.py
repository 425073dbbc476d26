"""Completes a made-up report, so that it has what a runner's has."""

from dataclasses import replace

from copyhunt.analysis.evidence import with_coverage
from copyhunt.model.report import HARNESS_VERSION, SUPPORT, TIMING, Report

ANY_CASE = "length/1/float32>float32"


def as_a_runner_sends(report: Report) -> Report:
    """A check that finished has passed every case that none of its findings names."""
    findings = [finding for finding in report.findings if finding.detector != SUPPORT]
    named = [*(case for each in findings for case in each.cases), *(t.case for t in report.timings)]
    own = report.cases or ([ANY_CASE] if report.checks else [])
    cases = tuple(dict.fromkeys((*own, *named)))
    passed = {
        check.name: set(cases).difference(*(f.cases for f in findings if f.detector == check.name))
        for check in report.checks
        if check.name != TIMING and check.status != "not_checked"
    }
    shown = {finding.fingerprint: {finding.detector: finding.cases} for finding in findings}
    incidental = [case for case in cases if case.startswith(("found/", "random/"))]
    report = replace(report, cases=cases, harness=HARNESS_VERSION)
    return with_coverage(report, passed, shown, incidental)
