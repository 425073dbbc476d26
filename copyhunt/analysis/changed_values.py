"""Finds the operators with no reference whose results differ between two runs."""

import shlex
from collections import defaultdict

from copyhunt.analysis.fingerprints import fingerprint
from copyhunt.model.report import CHANGE, Finding, Report
from copyhunt.model.summaries import CaseSummary, ResultSummary


def changed_values(base: Report, head: Report) -> list[Finding]:
    """One finding for each such operator."""
    changes: dict[str, list[tuple[CaseSummary, str]]] = defaultdict(list)
    now = {summary.case: summary for summary in head.summaries}
    for before in base.summaries:
        after = now.get(before.case)
        if after and after.inputs == before.inputs and (change := change_between(before, after)):
            changes[before.operator].append((before, change))
    findings = []
    for operator, changed in changes.items():
        before, message = changed[0]
        repro = ["copyhunt", "compare", base.revision, head.revision, "--case", before.case]
        findings.append(
            Finding(
                "wrong_value",
                f"since {base.revision[:10]}, {message}",
                fingerprint=fingerprint(CHANGE, before),  # so that a later change is another
                detector=CHANGE,
                case=before.case,
                cases=tuple(summary.case for summary, _ in changed),
                repro=shlex.join([*repro, "--rounds", "0"]),
                operator=operator,
                before=before,
            )
        )
    return findings


def has_changed(before: CaseSummary, report: Report) -> bool | None:
    """None if the report cannot tell."""
    for after in report.summaries:
        if (after.case, after.inputs) == (before.case, before.inputs):
            return change_between(before, after) is not None
    return None


def change_between(before: CaseSummary, after: CaseSummary) -> str | None:
    """A call may come to return more than it did. Its first result then gains a position."""
    now = {result.label.removesuffix("[0]"): result for result in after.results}
    for old in before.results:
        if (new := now.get(old.label.removesuffix("[0]"))) is None:
            return f"there is no {old.label}"
        if change := _change_of(old, new):
            return f"{old.label} {change}"
    return None


def _change_of(old: ResultSummary, new: ResultSummary) -> str | None:
    if old.form != new.form:
        return f"has gone from {old.form} to {new.form}"
    if old.special != new.special:
        return "is NaN or infinite in other places"
    moves = [abs(a - b) for a, b in zip(old.sums, new.sums, strict=False)]
    rounding, size = max(old.rounding, new.rounding), max(old.size, new.size)
    if max(moves, default=0) <= rounding:
        return None
    typical = (sum(move**2 for move in moves) / len(moves)) ** 0.5
    return f"has moved by {typical / (size or 1):.2g} of its size, which is far more than rounding"
