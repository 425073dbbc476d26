"""Sums a run up in three words: on its values, its memory safety and its speed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from copyhunt.analysis.reports import ReportComparison
from copyhunt.analysis.timing_verdicts import TimingVerdict
from copyhunt.model.report import (
    BENCHMARK,
    BOUNDS_CHECKS,
    STREAM_ORDER,
    TIMING,
    VALUES,
    Finding,
    Report,
    Status,
)

MEMORY_SAFETY_KINDS = ("illegal_access", "misaligned", "race", "uninitialized", "barrier", "leak")
_NOT_OF_MEMORY = (VALUES, BENCHMARK, STREAM_ORDER)


@dataclass(frozen=True)
class Aspect:
    status: Status
    findings: list[Finding]
    reason: str | None = None  # why it was not checked


@dataclass(frozen=True)
class Speed:
    """Only alternating rounds make a suspected slowdown `slower`."""

    state: Literal[TimingVerdict, "suspected", "first", "not_timed", "not_checked"]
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
        findings = [f for f in found if (f.kind in MEMORY_SAFETY_KINDS) == of_memory]
        untimed = (check for check in report.checks if check.name != TIMING)
        checks = [check for check in untimed if (check.name not in _NOT_OF_MEMORY) == of_memory]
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

    def ratios(verdict: TimingVerdict) -> list[float]:
        found = ([r.ratio for r in c.results.values() if r.verdict == verdict] for c in cases)
        return [each[0] for each in found if each]  # the device's, if both moved

    if slower := ratios("slower"):
        is_sure = is_confirmed or (change and change.alternated)
        return Speed("slower" if is_sure else "suspected", max(slower), len(slower))
    gaps = change.missing if change else []
    if unconfirmed := next((gap for gap in gaps if gap.kind == "unconfirmed"), None):
        return Speed("inconclusive", cases=len(unconfirmed.cases))
    is_unfinished = any(check.name == TIMING and check.reason for check in report.checks)
    if is_unfinished or (is_timed and change and change.timed_only_in_base):
        return Speed("not_checked")
    if not cases:
        return Speed("first" if is_timed else "not_timed")
    if faster := ratios("faster"):
        return Speed("faster", min(faster), len(faster))
    return Speed("same")
