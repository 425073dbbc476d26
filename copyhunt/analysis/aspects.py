"""Sums a run up in three words: on its values, its memory safety and its speed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from copyhunt.analysis.reports import ReportComparison
from copyhunt.analysis.timings import threshold_for
from copyhunt.analysis.verdicts import Verdict
from copyhunt.report import BOUNDS_CHECKS, TIMING, VALUES, Finding, Report, Status

_MEMORY_KINDS = ("illegal_access", "misaligned", "race", "uninitialized", "barrier")


@dataclass(frozen=True)
class Aspect:
    status: Status
    findings: list[Finding]
    reason: str | None = None  # why it was not checked


@dataclass(frozen=True)
class Speed:
    """Only alternating rounds make a suspected slowdown `slower`."""

    state: Literal[Verdict, "suspected", "first", "not_timed", "not_checked"]
    ratio: float = 1  # of the case that moved most
    cases: int = 0  # that moved that way


@dataclass(frozen=True)
class Aspects:
    values: Aspect
    memory: Aspect


def aspects_of(report: Report, new_findings: Sequence[Finding] = ()) -> Aspects:
    """Among the new findings of a comparison may be lost support, which no one report shows."""
    found = {f.fingerprint: f for f in (*report.findings, *new_findings)}.values()

    def aspect(*, of_memory: bool, needed: tuple[str, ...]) -> Aspect:
        findings = [f for f in found if (f.kind in _MEMORY_KINDS) == of_memory]
        checks = [c for c in report.checks if c.name != TIMING and (c.name != VALUES) == of_memory]
        if findings:
            return Aspect("faults", findings)
        if unclean := next((check for check in checks if check.status != "clean"), None):
            return Aspect("not_checked", [], unclean.reason or "another fault got in its way")
        if not any(check.name in needed for check in checks):
            return Aspect("not_checked", [], "the run has no such check")
        return Aspect("clean", [])

    return Aspects(
        aspect(of_memory=False, needed=(VALUES,)), aspect(of_memory=True, needed=BOUNDS_CHECKS)
    )


def speed_of(
    report: Report, change: ReportComparison | None, *, is_timed: bool, is_confirmed: bool
) -> Speed:
    """`is_confirmed`: a hunt has confirmed a slowdown at this revision."""
    cases = change.cases if change else []

    def ratios(verdict: Verdict) -> list[float]:
        found = ([r.ratio for r in c.results.values() if r.verdict == verdict] for c in cases)
        return [each[0] for each in found if each]  # the device's, if both moved

    if slower := ratios("slower"):
        is_sure = is_confirmed or (change and change.alternated)
        return Speed("slower" if is_sure else "suspected", max(slower), len(slower))
    if any(check.name == TIMING and check.reason for check in report.checks):
        return Speed("not_checked")
    if not cases:
        return Speed("first" if is_timed else "not_timed")
    if faster := ratios("faster"):
        return Speed("faster", min(faster), len(faster))
    limit = partial(threshold_for, report.thresholds, on_host=report.target.is_host)
    unclear = [c for c in cases if c.result.ratio > 1 + limit("device" if c.device else "call")]
    return Speed("inconclusive" if unclear else "same", cases=len(unclear))
