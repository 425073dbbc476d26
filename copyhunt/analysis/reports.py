"""Compares the reports of two revisions on one target."""

from dataclasses import dataclass
from typing import Literal

from copyhunt.analysis.support import SUPPORT, lost_support
from copyhunt.analysis.timings import CaseComparison, Summary, compare_cases, summarize, undecided
from copyhunt.report import VALUES, Finding, Report

_TOOLCHAIN = ("driver", "driver_version", "nvrtc", "nvcc", "compiler")


@dataclass(frozen=True)
class ReportComparison:
    base: Report
    head: Report
    cases: list[CaseComparison]  # worst first
    new_findings: list[Finding]
    fixed_findings: list[Finding]
    present_findings: list[Finding]
    unchecked_findings: list[Finding]  # base's, which head did not look for
    alternated: bool  # whether the two took their rounds in turn
    changed_tools: dict[str, tuple[str, str]]
    doubts: tuple[str, ...] = ()

    @property
    def is_worse(self) -> bool:
        return bool(self.new_findings) or any(case.is_slower for case in self.cases)

    @property
    def gaps(self) -> list[str]:
        """Why finding nothing new would mean nothing."""
        sides = (("base", self.base), ("head", self.head))
        broken = [f"the {side} does not build" for side, r in sides if r.build_error is not None]
        base_gaps = self.base.gaps if self.base.outcome == "not_checked" else []
        return [
            *broken,
            *self.head.gaps,
            *(f"in the base, {gap}" for gap in base_gaps),
            *self.doubts,
        ]

    @property
    def verdict(self) -> Literal["passed", "worse", "not_checked"]:
        return "worse" if self.is_worse else "not_checked" if self.gaps else "passed"


def compare_reports(
    base: Report,
    head: Report,
    summaries: tuple[list[Summary], list[Summary]] | None = None,
    *,
    across: bool = False,
    verdicts: int | None = None,
) -> ReportComparison:
    """`summaries` stand in for the timings. `across` allows two targets or two subjects."""
    if base.target != head.target and not across:
        raise ValueError(f"{base.target.label} and {head.target.label} are different targets")
    before = {finding.fingerprint for finding in base.findings}
    after = {finding.fingerprint for finding in head.findings}
    new = [finding for finding in head.findings if finding.fingerprint not in before]
    # A report knows only what its parent supported, and the base may be much older.
    reported = {case for f in head.findings if f.detector == SUPPORT for case in f.cases}
    wrong = {case for finding in base.findings for case in finding.cases}
    if lost := lost_support(head.unsupported, set(base.cases) - reported - wrong):
        new.append(lost)
    gone = [finding for finding in base.findings if finding.fingerprint not in after]
    fixed = [f for f in gone if would_show(head, f.detector, (*f.cases, f.regression_case_name))]

    alternated = has_alternated(base, head) and not across
    earlier = head.baseline.timings if alternated and head.baseline else base.timings
    cases = compare_cases(
        *(summaries or (summarize(earlier), summarize(head.timings))),
        head.thresholds,
        on_host=base.target.is_host or head.target.is_host,
        sequential=alternated,
        verdicts=verdicts,
    )
    tools = {} if alternated else changed_tools(base.environment, head.environment)
    if base.harness != head.harness and not alternated:
        cases = []
    return ReportComparison(
        base,
        head,
        list(map(undecided, cases)) if tools and not across else cases,
        new_findings=new,
        fixed_findings=fixed,
        present_findings=[finding for finding in head.findings if finding.fingerprint in before],
        unchecked_findings=[finding for finding in gone if finding not in fixed],
        alternated=alternated,
        changed_tools=tools,
    )


def has_alternated(base: Report, head: Report) -> bool:
    baseline = head.baseline
    return baseline is not None and baseline.revision == base.revision and not baseline.problem


def changed_tools(before: dict[str, str], after: dict[str, str]) -> dict[str, tuple[str, str]]:
    shared = (tool for tool in _TOOLCHAIN if tool in before and tool in after)
    return {tool: (before[tool], after[tool]) for tool in shared if before[tool] != after[tool]}


def would_show(report: Report, detector: str, cases: tuple[str, ...]) -> bool:
    """Whether the report looked where a finding would be."""
    name = VALUES if detector == SUPPORT else detector
    finished = any(check.name == name and check.reason is None for check in report.checks)
    return finished and not set(cases).isdisjoint(report.cases)
