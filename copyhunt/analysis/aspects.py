"""Splits what a report says into values and memory safety."""

from collections.abc import Sequence
from dataclasses import dataclass

from copyhunt.report import BOUNDS_CHECKS, TIMING, VALUES, Finding, Report, Status

_MEMORY_KINDS = ("illegal_access", "misaligned", "race", "uninitialized", "barrier")


@dataclass(frozen=True)
class Aspect:
    status: Status
    findings: list[Finding]
    reason: str | None = None  # why it was not checked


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
