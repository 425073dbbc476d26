"""Compares the reports of two revisions on one target."""

from dataclasses import dataclass
from statistics import median

from copyhunt.analysis.support import SUPPORT, lost_support
from copyhunt.analysis.verdicts import CONFIDENCE, Comparison, compare
from copyhunt.report import VALUES, Finding, Report, Rounds, Timing

# A CPU is shared with everything else on its machine, so it drifts far more than a GPU.
GPU_THRESHOLD, CALL_THRESHOLD, HOST_THRESHOLD = 0.03, 0.2, 0.5

_FALSE_ALARM_RATE = 0.01  # at most, for all the cases of one comparison together


@dataclass(frozen=True)
class CaseComparison:
    """Of device time on a GPU, and of call time on the host."""

    case: str
    result: Comparison
    base_seconds: float
    head_seconds: float
    call: Comparison


@dataclass(frozen=True)
class ReportComparison:
    base: Report
    head: Report
    cases: list[CaseComparison]  # worst first
    new_findings: list[Finding]
    fixed_findings: list[Finding]
    present_findings: list[Finding]
    unchecked_findings: list[Finding]  # base's, which head did not look for

    @property
    def is_worse(self) -> bool:
        return bool(self.new_findings) or any(c.result.verdict == "slower" for c in self.cases)

    @property
    def is_checked(self) -> bool:
        """Whether finding nothing new means anything."""
        finished = all(check.status != "not_checked" for check in self.head.checks)
        return finished and {self.base.outcome, self.head.outcome} <= {"clean", "faults"}


def compare_reports(base: Report, head: Report) -> ReportComparison:
    if base.target != head.target:
        raise ValueError(f"{base.target.label} and {head.target.label} are different targets")
    before = {finding.fingerprint for finding in base.findings}
    after = {finding.fingerprint for finding in head.findings}
    new = [finding for finding in head.findings if finding.fingerprint not in before]
    # A report knows only what its parent supported, and the base may be much older.
    reported = {case for f in head.findings if f.detector == SUPPORT for case in f.cases}
    if lost := lost_support(head.unsupported, set(base.cases) - reported):
        new.append(lost)
    gone = [finding for finding in base.findings if finding.fingerprint not in after]
    return ReportComparison(
        base,
        head,
        _compare_timings(base, head),
        new_findings=new,
        fixed_findings=[finding for finding in gone if _would_show(finding, head)],
        present_findings=[finding for finding in head.findings if finding.fingerprint in before],
        unchecked_findings=[finding for finding in gone if not _would_show(finding, head)],
    )


def typical(rounds: Rounds) -> float:
    return median(map(median, rounds))


def _would_show(finding: Finding, report: Report) -> bool:
    detector = VALUES if finding.detector == SUPPORT else finding.detector
    finished = any(check.name == detector and check.reason is None for check in report.checks)
    return finished and not {*finding.cases, finding.regression_case_name}.isdisjoint(report.cases)


def _compare_timings(base: Report, head: Report) -> list[CaseComparison]:
    earlier = {(timing.case, timing.digest): timing for timing in base.timings}
    pairs = [(earlier[key], t) for t in head.timings if (key := (t.case, t.digest)) in earlier]
    on_host = head.target.is_host

    def compare_case(before: Timing, after: Timing) -> CaseComparison:
        confidence = max(CONFIDENCE, 1 - _FALSE_ALARM_RATE / len(pairs))
        threshold = HOST_THRESHOLD if on_host else CALL_THRESHOLD
        call = result = compare(before.call, after.call, threshold=threshold, confidence=confidence)
        if before.device and after.device:
            result = compare(
                before.device, after.device, threshold=GPU_THRESHOLD, confidence=confidence
            )
        return CaseComparison(
            after.case, result, typical(before.primary), typical(after.primary), call
        )

    cases = [compare_case(*pair) for pair in pairs]
    return sorted(cases, key=lambda case: (case.result.verdict != "slower", -case.result.ratio))
