"""Makes one report of those of a job's subject and of its commands."""

from collections.abc import Sequence
from dataclasses import replace

from copyhunt.report import Check, Finding, Report


def merged(parts: Sequence[Report]) -> Report:
    checks: dict[str, Check] = {}
    findings: dict[str, Finding] = {}
    for part in parts:
        for check in part.checks:
            checks[check.name] = _both(checks[check.name], check) if check.name in checks else check
        for finding in part.findings:
            first = findings.setdefault(finding.fingerprint, finding)
            cases = tuple(dict.fromkeys((*first.cases, *finding.cases)))
            findings[finding.fingerprint] = replace(first, cases=cases)
    return replace(
        parts[0],
        checks=tuple(checks.values()),
        findings=tuple(findings.values()),
        cases=tuple(case for part in parts for case in part.cases),
        skipped={case: why for part in parts for case, why in part.skipped.items()},
    )


def _both(a: Check, b: Check) -> Check:
    return Check(
        a.name,
        min(a.status, b.status, key=("faults", "not_checked", "clean").index),
        a.reason or b.reason,
        a.cases_run + b.cases_run,
        a.cases_total + b.cases_total,
        round(a.seconds + b.seconds, 2),
    )
