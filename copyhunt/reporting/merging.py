"""Makes one report of those of a job's operators and of its commands."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from copyhunt.analysis.evidence import evidence_of, union, with_coverage
from copyhunt.model.report import MAX_LISTED_CASES, Check, Finding, Report, Timing


def merged(parts: Sequence[Report]) -> Report:
    checks: dict[str, Check] = {}
    findings: dict[str, Finding] = {}
    for part in parts:
        for check in part.checks:
            checks[check.name] = _both(checks[check.name], check) if check.name in checks else check
        for finding in part.findings:
            if first := findings.get(finding.fingerprint):
                cases = tuple(dict.fromkeys((*first.cases, *finding.cases)))
                finding = replace(first, cases=cases[:MAX_LISTED_CASES])
            findings[finding.fingerprint] = finding
    whole = replace(
        parts[0],
        checks=tuple(checks.values()),
        findings=tuple(findings.values()),
        cases=tuple(dict.fromkeys(case for part in parts for case in part.cases)),
        skipped={case: why for part in parts for case, why in part.skipped.items()},
        unsupported={case: why for part in parts for case, why in part.unsupported.items()},
        environment={key: value for part in parts for key, value in part.environment.items()},
        summaries=tuple(summary for part in parts for summary in part.summaries),
        operators=tuple(summary for part in parts for summary in part.operators),
    )
    return _with_coverage_of(parts, whole)


def _with_coverage_of(parts: Sequence[Report], whole: Report) -> Report:
    passed: dict[str, set[str]] = defaultdict(set)
    shown: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    evidence = [evidence_of(part) for part in parts]
    for each in evidence:
        for check, cases in each.passed.items():
            passed[check] |= cases
        for key, by_check in each.shown.items():
            for check, cases in by_check.items():
                shown[key][check] |= cases
    return with_coverage(whole, passed, shown, union(each.incidental for each in evidence))


def _both(a: Check, b: Check) -> Check:
    # A reason that no finding accounts for must not hide behind one that a finding does.
    unfinished = min(a, b, key=lambda check: (check.reason is None, check.blocked))
    return Check(
        a.name,
        min(a.status, b.status, key=("faults", "not_checked", "clean").index),
        unfinished.reason,
        a.cases_run + b.cases_run,
        a.cases_total + b.cases_total,
        round(a.seconds + b.seconds, 2),
        unfinished.blocked,
        a.why_skipped or b.why_skipped,
    )


def joined_rounds(rounds: list[Timing]) -> Timing:
    memcpy_times = [timing.memcpy_seconds for timing in rounds if timing.memcpy_seconds]
    return replace(
        rounds[0],
        call=tuple(samples for timing in rounds for samples in timing.call),
        device=tuple(samples for timing in rounds for samples in timing.device),
        limit=median(memcpy_times) if memcpy_times else None,
    )
