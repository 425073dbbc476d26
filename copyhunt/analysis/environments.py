"""What differs between the environments of two runs, and whether that can explain a slowdown."""

from collections.abc import Mapping
from dataclasses import dataclass

from copyhunt.analysis.timings import CaseComparison
from copyhunt.model.report import Metric
from copyhunt.wording import listed, version_changes

# The old and the new version by name. None stands for a package that was not installed.
Changes = dict[str, tuple[str | None, str | None]]

_TOOLCHAIN = ("driver", "driver_version", "nvrtc", "nvcc", "compiler")
_CHECKING_TOOLS = ("sanitizer", "copyhunt")
_LEAST_BEYOND_DRIFT, _THRESHOLDS_BEYOND_DRIFT = 3, 3
_CHANGES_NAMED = 20


@dataclass(frozen=True)
class SlowedCase:
    """A case's typical values before a change and after it."""

    case: str
    metric: Metric
    before: float
    after: float
    unit: str
    ratio: float  # above 1 if it is slower, for a rate too


def slowed_case(case: CaseComparison, metric: Metric) -> SlowedCase:
    before, after = case.base.stats[metric].typical, case.head.stats[metric].typical
    return SlowedCase(case.case, metric, before, after, case.head.unit, case.results[metric].ratio)


@dataclass(frozen=True)
class OutsideCause:
    """A commit that was free of these symptoms in an earlier run has them in a fresh one."""

    symptoms: tuple[str, ...]
    earlier_run: int
    fresh_run: int
    changed_packages: Changes  # the likeliest first
    changed_tools: dict[str, tuple[str, str]]
    times: tuple[SlowedCase, ...] = ()
    commands: tuple[str, ...] = ()  # each hunts through the releases of one package

    @property
    def changes(self) -> Changes:
        return {**self.changed_packages, **self.changed_tools}

    @property
    def summary(self) -> str:
        if not self.changes:
            return "the machine may have changed"
        return f"the environment changed: {listed(version_changes(self.changes))}"

    @property
    def explanation(self) -> str:
        evidence = (
            f"no commit is to blame: the same commit passed in run {self.earlier_run} "
            f"and fails in run {self.fresh_run}"
        )
        if self.changes:
            return f"{evidence}; changed: {listed(version_changes(self.changes), _CHANGES_NAMED)}"
        return f"{evidence}; no recorded package or tool changed, but the machine may have"


def changed_packages(before: Mapping[str, str], after: Mapping[str, str]) -> Changes:
    """Nothing is known if either run recorded none."""
    if not (before and after):
        return {}
    pairs = {name: (before.get(name), after.get(name)) for name in sorted({*before, *after})}
    return {name: (old, new) for name, (old, new) in pairs.items() if old != new}


def changed_tools(
    before: Mapping[str, str], after: Mapping[str, str], *, checking_too: bool = False
) -> dict[str, tuple[str, str]]:
    """Those that make and run the subject's code. Others can only change what is found in it."""
    tools = (*_TOOLCHAIN, *_CHECKING_TOOLS) if checking_too else _TOOLCHAIN
    shared = (tool for tool in tools if tool in before and tool in after)
    return {tool: (before[tool], after[tool]) for tool in shared if before[tool] != after[tool]}


def is_beyond_drift(ratio: float, threshold: float) -> bool:
    """Between separate runs a machine's own state can move a time by more than the threshold."""
    return ratio > max(_LEAST_BEYOND_DRIFT, (1 + threshold) ** _THRESHOLDS_BEYOND_DRIFT)


def is_outside_slowdown(
    case: CaseComparison, metric: Metric, first_ratio: float, threshold: float, *, has_changes: bool
) -> bool:
    """`case` compares a commit's fresh run with its earlier one. Another run saw `first_ratio`."""
    ratio = min(first_ratio, case.results[metric].ratio)
    if is_beyond_drift(ratio, threshold):
        return True
    before, after = case.base.memcpy_seconds, case.head.memcpy_seconds
    machine_ratio = max(1, after / before) if before and after else 1
    return has_changes and ratio / machine_ratio > 1 + threshold
