"""A family of operators is checked as one. This finds its members, and says how each one fared."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from copyhunt.analysis.evidence import Evidence, evidence_of
from copyhunt.model.case import Case
from copyhunt.model.report import (
    BOUNDS_CHECKS,
    VALUES,
    Finding,
    OperatorSummary,
    Outcome,
    Report,
    status_of,
)
from copyhunt.runners.child.protocol import Request
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.operators.base import Operator
from copyhunt.runners.operators.parts import Family
from copyhunt.runners.workspace.subject_process import SubjectProcess
from copyhunt.runners.workspace.workspace import Workspace
from copyhunt.wording import listed


def with_installed_members(family: Family[Any], workspace: Workspace) -> Operator[Any]:
    """Raises UnavailableError if the subject's process cannot list them."""
    with SubjectProcess(workspace) as process:
        answer = process.ask(Request("list_members"))
    if answer.faults or answer.status != "done":
        raise UnavailableError(answer.reason or answer.faults[0].message)
    return family.with_members(answer.details)


def by_member(report: Report, cases: Sequence[Case]) -> Report:
    """Gives each member its summary, and names each finding after its smallest case's operator."""
    names: dict[str, set[str]] = defaultdict(set)
    for case in cases:
        names[case.operator].add(case.name)
    report = _with_gap_for_unchecked(report, cases)
    evidence, left_out = evidence_of(report), {*report.unsupported, *report.skipped}
    summaries = (
        OperatorSummary(
            member,
            len(own & evidence.ran),
            _outcome(evidence, own - left_out),
            len(own & report.unsupported.keys()),
        )
        for member, own in names.items()
    )
    findings = tuple(map(_with_operator, report.findings))
    return replace(report, findings=findings, operators=tuple(summaries))


def _with_gap_for_unchecked(report: Report, cases: Sequence[Case]) -> Report:
    """The others must not hide a member that ran no case. A found case may be of any release."""
    ran, (values, *others) = set(report.cases), report.checks
    members = {case.operator for case in cases if not case.is_incidental}
    unchecked = sorted(members - {case.operator for case in cases if case.name in ran})
    if not unchecked or values.reason:
        return report
    reason = f"no case ran for {listed(unchecked)}"
    gap = replace(
        values, reason=reason, status=status_of(evidence_of(report).failed.get(VALUES, ()), reason)
    )
    return replace(report, checks=(gap, *others))


def _outcome(evidence: Evidence, cases: set[str]) -> Outcome:
    """Values and bounds are checked in every case, and the other checks may take a sample."""
    if not cases.isdisjoint(evidence.failing):
        return "faults"
    checks = evidence.report.checks
    passed = {check.name: cases & evidence.passed_by(check.name) for check in checks}
    is_whole = passed[VALUES] == cases and any(passed.get(name) == cases for name in BOUNDS_CHECKS)
    return "clean" if is_whole and all(passed.values()) else "not_checked"


def _with_operator(finding: Finding) -> Finding:
    return replace(finding, operator=finding.smallest.operator if finding.smallest else None)
