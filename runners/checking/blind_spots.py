"""Counts what an operator's values check could not have failed, and says when that is too much."""

from collections import defaultdict
from collections.abc import Sequence

from copyhunt.model.case import Case
from copyhunt.runners.checking.run_check import CheckResult

_MAY_BE_LOST = ("huge", "found", "random")  # which many machines, or other runs, never have
_TOO_LARGE = "left out for their size"
_ZEROS = "judged by bounds that a result of zeros would pass"


def too_large_reason(suite: str) -> str:
    return f"too large for {suite}; `cases` names sizes that every suite checks"


def unproven_cases(values: CheckResult) -> set[str]:
    return {name for name, unjudged in values.unjudged.items() if unjudged.is_unproven}


def why_too_little(
    values: CheckResult, cases: Sequence[Case], too_large: Sequence[Case]
) -> str | None:
    """The other families must not hide one in which no case could fail."""
    lost = {case.name: _TOO_LARGE for case in too_large} | dict.fromkeys(
        unproven_cases(values), _ZEROS
    )
    lost |= {
        name: f"skipped: {reason}" for name, reason in values.skipped.items() if "memory" in reason
    }
    families = defaultdict(list)
    for case in (*cases, *too_large):
        if case.name in lost or (case.name in values.ran and all(a.elements for a in case.arrays)):
            families[case.family].append(lost.get(case.name))
    for family, reasons in families.items():
        if all(reasons) and family not in _MAY_BE_LOST:
            return f"all of its `{family}` cases were {reasons[0]}"
    return None
