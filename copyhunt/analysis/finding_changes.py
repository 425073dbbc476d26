"""Sorts two runs' findings into new, spread, fixed, still present and not looked for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from copyhunt.analysis.changed_values import changed_values
from copyhunt.analysis.evidence import NO_CASES, Cases, Evidence, union
from copyhunt.analysis.faults import (
    Footprint,
    footprint_of,
    footprints_in,
    match_faults,
    presence,
    suppressed_cases,
)
from copyhunt.analysis.fingerprints import fingerprint
from copyhunt.model.globs import command_of
from copyhunt.model.positions import names_at
from copyhunt.model.report import MAX_LISTED_CASES, SUPPORT, Finding


@dataclass
class FindingChanges:
    new: list[Finding] = field(default_factory=list)
    # The head's known findings, each with only the cases that passed in the base.
    spread: list[Finding] = field(default_factory=list)
    present: list[Finding] = field(default_factory=list)  # the head's; suppressed ones too
    suppressed: list[Finding] = field(default_factory=list)
    waived: list[Finding] = field(default_factory=list)  # they would be new or spread
    fixed: list[Finding] = field(default_factory=list)  # the base's
    unchecked: list[Finding] = field(default_factory=list)  # the base's, neither seen nor fixed
    # The cases that a new, spread or suppressed finding speaks for, so that they are no gap.
    accounted_for: Cases = NO_CASES
    # The cases whose new failure is not held against the head.
    flaky: Cases = NO_CASES
    uncontrolled: Cases = NO_CASES  # the base, run now, failed them too or could not run them


def finding_changes(
    base: Evidence, head: Evidence, suppressions: Sequence[Footprint]
) -> FindingChanges:
    findings = findings_since(base, head)
    seen = [footprint_of(finding, head) for finding in findings]
    changes, known, faults = FindingChanges(), set(), footprints_in(base)
    for finding, fault, match in zip(
        base.report.findings, faults, match_faults(faults, seen, head.report), strict=True
    ):
        if match:
            known.add(match.fingerprints[0])
        elif fault.required_cases and fault.required_cases <= set(base.report.flaky):
            changes.flaky |= fault.required_cases
        elif presence(fault, head, None) == "fixed":
            changes.fixed.append(finding)
        else:
            changes.unchecked.append(finding)

    covered, accounted_for = suppressed_cases(suppressions, seen, head.report), set[str]()
    flaky, uncontrolled = frozenset(head.report.flaky), _uncontrolled(base, head)
    for finding in findings:
        key, cases = finding.fingerprint, union(head.shown_by(finding).values())
        worse = _newly_failing(finding, base, head) if key in known else cases
        accounted_for |= worse - flaky
        changes.flaky |= worse & flaky
        changes.uncontrolled |= (worse & uncontrolled) - flaky
        if key not in known and worse and worse <= flaky | uncontrolled:
            continue
        worse = worse - flaky - uncontrolled
        if key in covered:
            worse = worse - covered[key] - head.incidental
        if key not in known and (worse or key not in covered):
            changes.new.append(finding)
            continue
        changes.present.append(finding)
        if worse:
            changes.spread.append(in_cases(finding, worse))
        elif key in covered:
            changes.suppressed.append(finding)
    # A sanitizer watched a flaky test with its command, but may have left out an operator's case.
    changes.accounted_for = frozenset(accounted_for).union(filter(command_of, changes.flaky))
    return changes


def in_cases(finding: Finding, cases: Collection[str]) -> Finding:
    listed = tuple(sorted(cases)[:MAX_LISTED_CASES])
    return replace(finding, case=listed[0], cases=listed)


def findings_since(base: Evidence, head: Evidence) -> list[Finding]:
    """The head's findings, the values that have changed since the base, and the support it lost.

    A report knows only what its parent supported, and the base may be much older.
    """
    findings = [*head.report.findings, *changed_values(base.report, head.report)]
    reported = union(finding.cases for finding in findings if finding.detector == SUPPORT)
    lost = lost_support(head.report.unsupported, base.ran - base.failing - reported)
    if lost is None:
        return findings
    names = (each.name for each in head.report.operators)
    operator = next((n for n in names if all(c.startswith(f"{n}/") for c in lost.cases)), None)
    return [*findings, replace(lost, operator=operator)]


def lost_support(unsupported: dict[str, str], supported_before: Collection[str]) -> Finding | None:
    """An unsupported case is no fault, unless an earlier revision got it right."""
    lost = [case for case in unsupported if case in supported_before]
    if not lost:
        return None
    others = f" and {len(lost) - 1} more" if len(lost) > 1 else ""
    return Finding(
        "error",
        f"no longer supported: {lost[0]}{others} ({unsupported[lost[0]]})",
        fingerprint=fingerprint(SUPPORT, lost[0]),
        detector=SUPPORT,
        case=lost[0],
        cases=tuple(lost),
    )


def _uncontrolled(base: Evidence, head: Evidence) -> Cases:
    """The cases that the base's run did not fail, and its control did or could not run."""
    control = head.report.control
    if control is None or control.revision != base.report.revision:
        return NO_CASES
    failing, unchecked = (
        names_at(each, head.report.cases) for each in (control.failing, control.unchecked)
    )
    return (failing | (unchecked & base.ran)) - base.failing


def _newly_failing(finding: Finding, base: Evidence, head: Evidence) -> Cases:
    by_check = head.shown_by(finding).items()
    return union(
        cases & base.passed_by(check) for check, cases in by_check if check not in base.sampled
    )
