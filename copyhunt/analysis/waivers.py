"""Lets a deliberate change pass: a slowdown, values that have changed, or a gap.

Nothing here covers a memory fault, a race or a crash. Nor does it cover a result that the head's
own reference calls wrong, since such a change is made deliberate by changing that reference.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import exp

from copyhunt.analysis.changed_values import has_changed
from copyhunt.analysis.evidence import Cases, Evidence, union
from copyhunt.analysis.gaps import Gap
from copyhunt.analysis.timing_verdicts import least_change
from copyhunt.analysis.timings import CaseComparison, threshold_for
from copyhunt.model.globs import matches
from copyhunt.model.report import CHANGE, Finding, Report, WrongElement
from copyhunt.model.summaries import CaseSummary

_FURTHER_ERROR = 1.5  # a waived element may be this many times as far off, as sums vary


@dataclass(frozen=True)
class WaivedValues:
    """A finding as it was shown."""

    operator: str
    cases: tuple[str, ...]
    element: WrongElement | None = None
    results: tuple[CaseSummary, ...] = ()  # the new ones, of an operator with no reference


@dataclass(frozen=True)
class Cover:
    """What a comparison showed when it was waived, which is all that the waiver covers."""

    ratios: dict[str, dict[str, float]] = field(default_factory=dict)  # by case and metric
    values: tuple[WaivedValues, ...] = ()
    gaps: tuple[Gap, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.ratios or self.values or self.gaps)

    def has_ratio(self, case: str, metric: str, ratio: float, threshold: float) -> bool:
        """A ratio may exceed the shown one by what would not be called a change."""
        shown = self.ratios.get(case, {}).get(metric)
        return shown is not None and ratio <= max(shown, 1) * exp(least_change(threshold))

    def has_values(self, finding: Finding, head: Evidence) -> bool:
        cases = cases_of(finding, head)
        return any(
            each.operator == finding.operator
            and cases.issubset(each.cases)
            and not any(has_changed(result, head.report) for result in each.results)
            and _is_no_further_off(finding.element, each.element)
            for each in self.values
        )


@dataclass(frozen=True)
class Waiver:
    """It has the globs of `--waive`, or else what a reviewer was shown."""

    author: str
    note: str = ""
    globs: tuple[str, ...] = ()
    cover: Cover = field(default_factory=Cover)

    def has_slowdown(self, case: CaseComparison, base: Report) -> bool:
        return matches(case.case, self.globs) or all(
            self.cover.has_ratio(
                case.case,
                metric,
                result.ratio,
                threshold_for(base.thresholds, metric, on_host=base.target.is_host),
            )
            for metric, result in case.results.items()
        )

    def has_finding(self, finding: Finding, head: Evidence) -> bool:
        if not is_changed_values(finding, head.report):
            return False
        is_named = all(matches(case, self.globs) for case in cases_of(finding, head))
        return (is_named and bool(self.globs)) or self.cover.has_values(finding, head)

    def part_of(self, gap: Gap) -> Gap | None:
        """The part of a gap that it accepts."""
        alike = [
            each for each in self.cover.gaps if (each.kind, each.check) == (gap.kind, gap.check)
        ]
        if not gap.cases:
            return gap if any(each.reason == gap.reason for each in alike) else None
        shown = union(each.cases for each in alike)
        cases = tuple(case for case in gap.cases if case in shown)
        return replace(gap, cases=cases) if cases else None


def is_changed_values(finding: Finding, head: Report) -> bool:
    """Whether it is held against the base's results, or against a reference that has changed."""
    rejudged = {each.name for each in head.operators if each.reference_from}
    return finding.kind == "wrong_value" and (
        finding.detector == CHANGE or finding.operator in rejudged
    )


def cases_of(finding: Finding, head: Evidence) -> Cases:
    """Less the random and found ones, which another run need not have."""
    return union(head.shown_by(finding).values()) - head.incidental


def waived_values(finding: Finding, head: Evidence) -> WaivedValues:
    cases = cases_of(finding, head)
    results = tuple(each for each in head.report.summaries if each.case in cases)
    return WaivedValues(finding.operator or "", tuple(sorted(cases)), finding.element, results)


def split_waived(gaps: Sequence[Gap], waiver: Waiver) -> tuple[list[Gap], list[Gap]]:
    """What is still missing, and what the waiver accepts."""
    missing, accepted = [], []
    for gap in gaps:
        if (part := waiver.part_of(gap)) is None:
            missing.append(gap)
            continue
        accepted.append(part)
        if rest := tuple(sorted(set(gap.cases) - set(part.cases))):
            missing.append(replace(gap, cases=rest))
    return missing, accepted


def _is_no_further_off(element: WrongElement | None, shown: WrongElement | None) -> bool:
    """Only the same element of the same input can tell."""
    if element and shown and (element.index, element.expected) == (shown.index, shown.expected):
        with suppress(ValueError):
            now, then = (abs(float(e.actual) - float(e.expected)) for e in (element, shown))
            return element.actual == shown.actual or now <= then * _FURTHER_ERROR
    return True
