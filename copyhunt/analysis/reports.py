"""The rules of evidence: the one function that says whether a head is worse than its base.

A head is worse if it has a new fault, a known fault in further cases, or a confirmed slowdown.
Otherwise it passes only if it looked at all that the base did. Each thing that it did not look at
is a gap, unless a finding accounts for it or the caller accepts it. So taking evidence away from a
head can never gain it a pass. docs/verdicts.md states the rules for users.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from copyhunt.analysis.environments import Changes, changed_packages, changed_tools
from copyhunt.analysis.evidence import NO_CASES, Cases, Evidence, evidence_of, union
from copyhunt.analysis.faults import Footprint
from copyhunt.analysis.finding_changes import FindingChanges, finding_changes
from copyhunt.analysis.gaps import (
    Gap,
    gap_for,
    gaps_in_checks,
    gaps_in_commands,
    gaps_in_control,
    gaps_in_timing,
    split_accepted,
)
from copyhunt.analysis.timings import (
    CaseComparison,
    Summary,
    compare_cases,
    looks_slower,
    summarize,
    undecided,
)
from copyhunt.analysis.waivers import (
    Cover,
    Waiver,
    cases_of,
    is_changed_values,
    split_waived,
    waived_values,
)
from copyhunt.model.explanation import Explanation
from copyhunt.model.globs import matches
from copyhunt.model.report import TIMING, Report

Verdict = Literal["passed", "worse", "not_checked"]

_Source = TypeVar("_Source")


@dataclass(frozen=True)
class Terms:
    """What the caller and the store bring to a comparison."""

    accepted: tuple[str, ...] = ()  # globs over the names of cases and checks
    suppressions: tuple[Footprint, ...] = ()
    must_alternate: bool = False  # in a gate, only rounds taken in turn confirm a slowdown
    across: bool = False  # two targets or two subjects may be compared
    waivers: tuple[Waiver, ...] = ()


@dataclass(frozen=True)
class ReportComparison:
    base: Report
    head: Report
    cases: list[CaseComparison]  # worst first
    findings: FindingChanges
    missing: list[Gap]
    accepted: list[Gap]
    added: list[str]  # cases that only the head has
    timed_only_in_base: list[str]  # or timed in another way
    timed_only_in_head: list[str]
    alternated: bool  # whether the two took their rounds in turn
    changed_tools: dict[str, tuple[str, str]]
    changed_settings: list[str]  # of copyhunt.toml
    waived_cases: Cases = NO_CASES  # that are slower, or look so
    waivers: tuple[Waiver, ...] = ()  # those that have made a difference

    @property
    def has_config_changed(self) -> bool:
        digests = {self.base.config_digest, self.head.config_digest}
        return len(digests - {""}) > 1

    @property
    def changed_packages(self) -> Changes:
        return changed_packages(self.base.packages, self.head.packages)

    @property
    def disturbances(self) -> list[str]:
        return [*self.base.disturbances, *self.head.disturbances]

    @property
    def explanations(self) -> list[Explanation]:
        """The head's runner traced it against its baseline, which need not be this base."""
        slower = {case.case for case in self.cases if case.is_slower and self.alternated}
        return [each for each in self.head.explanations if slower.intersection(each.cases)]

    @property
    def gaps(self) -> list[str]:
        return [str(gap) for gap in self.missing]

    @property
    def flaky(self) -> list[str]:
        return sorted(self.findings.flaky)

    @property
    def dropped(self) -> list[str]:
        gaps = (*self.missing, *self.accepted)
        return sorted(case for gap in gaps if gap.kind == "dropped" for case in gap.cases)

    @property
    def slower(self) -> list[CaseComparison]:
        """The confirmed slowdowns that nobody has waived."""
        return [c for c in self.cases if c.is_slower and c.case not in self.waived_cases]

    @property
    def unconfirmed(self) -> Cases:
        return union(gap.cases for gap in self.missing if gap.kind == "unconfirmed")

    @property
    def verdict(self) -> Verdict:
        if self.findings.new or self.findings.spread or self.slower:
            return "worse"
        return "not_checked" if self.missing else "passed"


@dataclass(frozen=True)
class _Speeds:
    cases: list[CaseComparison]
    timed: tuple[Cases, Cases]  # by the base and by the head
    alternated: bool
    changed_tools: dict[str, tuple[str, str]]
    unconfirmed: list[Gap]

    @property
    def compared(self) -> Cases:
        return _names(case.head for case in self.cases)


def compare_reports(
    base: Report,
    head: Report,
    terms: Terms = Terms(),
    summaries: tuple[list[Summary], list[Summary]] | None = None,
    verdict_count: int | None = None,
) -> ReportComparison:
    """`summaries` stand in for the timings. `verdict_count` is as in `compare_cases`."""
    if base.target != head.target and not terms.across:
        raise ValueError(f"{base.target.label} and {head.target.label} are different targets")
    before, after = evidence_of(base), evidence_of(head)
    findings = finding_changes(before, after, terms.suppressions)
    speeds = _compare_speeds(base, head, terms, summaries, verdict_count)
    comparison = ReportComparison(
        base,
        head,
        speeds.cases,
        findings,
        *split_accepted(_gaps(before, after, findings, speeds), terms.accepted),
        added=sorted(after.ran - after.incidental - before.ran) if before.ran else [],
        timed_only_in_base=sorted(speeds.timed[0] - speeds.compared),
        timed_only_in_head=sorted(speeds.timed[1] - speeds.timed[0]),
        alternated=speeds.alternated,
        changed_tools=speeds.changed_tools,
        changed_settings=_changed_settings(base.settings, head.settings),
    )
    for waiver in terms.waivers:
        comparison = _with_waiver(comparison, waiver, after)
    return comparison


def cover_of(comparison: ReportComparison, globs: Sequence[str] = ("*",)) -> Cover:
    """All that keeps the comparison from passing, can be waived, and matches the globs."""
    head, findings = evidence_of(comparison.head), comparison.findings
    ratios = {
        case.case: {str(metric): result.ratio for metric, result in case.results.items()}
        for case in _slower_or_suspected(comparison)
        if matches(case.case, globs)
    }
    values = tuple(
        waived_values(finding, head)
        for finding in (*findings.new, *findings.spread)
        if is_changed_values(finding, head.report)
        and all(matches(case, globs) for case in cases_of(finding, head))
    )
    gaps = [gap for gap in comparison.missing if gap.kind != "unconfirmed"]
    return Cover(ratios, values, tuple(split_accepted(gaps, globs)[1]))


def _slower_or_suspected(comparison: ReportComparison) -> list[CaseComparison]:
    names = comparison.unconfirmed.union(case.case for case in comparison.slower)
    return [case for case in comparison.cases if case.case in names]


def _with_waiver(comparison: ReportComparison, waiver: Waiver, head: Evidence) -> ReportComparison:
    changes, suspects = comparison.findings, _slower_or_suspected(comparison)
    cases = {case.case for case in suspects if waiver.has_slowdown(case, comparison.base)}
    waived = [f for f in (*changes.new, *changes.spread) if waiver.has_finding(f, head)]
    gaps, accepted = split_waived(comparison.missing, waiver)
    if not (cases or waived or accepted or waiver.globs):  # those may have chosen the reference
        return comparison
    missing = []
    for gap in gaps:
        is_of_a_slowdown = gap.kind == "unconfirmed"
        left = set(gap.cases) - cases
        missing += gap_for(gap.kind, gap.reason, gap.check, left) if is_of_a_slowdown else [gap]
    findings = replace(
        changes,
        new=[finding for finding in changes.new if finding not in waived],
        spread=[finding for finding in changes.spread if finding not in waived],
        waived=[*changes.waived, *waived],
    )
    return replace(
        comparison,
        findings=findings,
        missing=missing,
        accepted=[*comparison.accepted, *accepted],
        waived_cases=comparison.waived_cases | cases,
        waivers=(*comparison.waivers, waiver),
    )


def _compare_speeds(
    base: Report,
    head: Report,
    terms: Terms,
    summaries: tuple[list[Summary], list[Summary]] | None,
    verdict_count: int | None,
) -> _Speeds:
    alternated = has_alternated(base, head, terms)
    summaries = summaries or timed_sides(base, head, _summaries_in, alternated=alternated)
    tools = {} if alternated else changed_tools(base.environment, head.environment)
    on_host = base.target.is_host or head.target.is_host
    cases = []
    if alternated or base.harness == head.harness:
        cases = compare_cases(
            *summaries,
            base.thresholds,
            on_host=on_host,
            sequential=alternated,
            verdict_count=verdict_count,
        )
    suspects = {case.case for case in cases if looks_slower(case, base.thresholds, on_host=on_host)}
    doubt = "the rounds ran out"
    if tools and not terms.across:
        cases, doubt = list(map(undecided, cases)), f"{' and '.join(tools)} changed"
    elif terms.must_alternate and not alternated:
        cases, doubt = list(map(undecided, cases)), "the two did not take their rounds in turn"
    suspects -= {case.case for case in cases if case.is_slower}
    reason = f"it looks slower, but {doubt}, so that is not confirmed"
    timed = _names(summaries[0]), _names(summaries[1])
    return _Speeds(
        cases, timed, alternated, tools, gap_for("unconfirmed", reason, TIMING, suspects)
    )


def _gaps(base: Evidence, head: Evidence, findings: FindingChanges, speeds: _Speeds) -> list[Gap]:
    gaps = gaps_in_checks(base, head, findings.accounted_for)
    if any(gap.kind == "build" for gap in gaps):
        return gaps
    told = findings.accounted_for.union(*(gap.cases for gap in gaps if gap.kind == "dropped"))
    gaps += gaps_in_timing(base, speeds.timed, speeds.compared, told)
    gaps += speeds.unconfirmed + gaps_in_control(head, findings)
    has_measured_nothing = head.report.timing_only and not any(speeds.timed)
    if has_measured_nothing or not (speeds.cases or _has_compared(base, head)):
        reason = "nothing was compared: no case that the base ran passed a check in the head"
        wanted = tuple(sorted(base.ran - base.incidental))
        return [*gaps, Gap("nothing_compared", reason, cases=wanted)]
    return gaps + gaps_in_commands(base, head, findings)


def worst_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    """Of a gate with several targets."""
    return min(verdicts, key=("worse", "not_checked", "passed").index, default="not_checked")


def has_alternated(base: Report, head: Report, terms: Terms) -> bool:
    baseline = head.baseline
    if baseline is None or baseline.problem or terms.across:
        return False
    return baseline.revision == base.revision


def timed_sides(
    base: _Source, head: _Source, read: Callable[..., list[Summary]], *, alternated: bool
) -> tuple[list[Summary], list[Summary]]:
    """The timings to compare, as `read` gets them from reports or from stored runs.

    The base's rounds that the head took in turn with its own stand in for the base's run.
    """
    before = read(head, baseline=True) if alternated else read(base)
    return before, read(head)


def _summaries_in(report: Report, *, baseline: bool = False) -> list[Summary]:
    return summarize(report.baseline.timings if baseline and report.baseline else report.timings)


def _changed_settings(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return [key for key in before if key in after and before[key] != after[key]]


def _has_compared(base: Evidence, head: Evidence) -> bool:
    if not (head.is_exact or base.ran or head.ran):  # counts alone, with no list of cases
        return head.report.outcome == "clean"
    return not union(head.passed.values()).isdisjoint(base.ran)


def _names(summaries: Iterable[Summary]) -> Cases:
    return frozenset(summary.case for summary in summaries)
