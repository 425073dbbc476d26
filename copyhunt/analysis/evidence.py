"""What one report looked at: each case's outcome under each check."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from copyhunt.model.globs import command_of
from copyhunt.model.positions import as_ranges, names_at, positions_of
from copyhunt.model.report import SUPPORT, Check, CheckCoverage, Coverage, Finding, Report

Cases = frozenset[str]
ByCheck = Mapping[str, Cases]

NO_CASES: Cases = frozenset()

_STOPPING_KINDS = ("error", "crash", "timeout")


@dataclass(frozen=True)
class Evidence:
    """A case that neither passed nor failed a check was not looked at by it."""

    report: Report
    passed: ByCheck
    shown: Mapping[str, ByCheck]  # the cases that failed, for each finding's fingerprint
    incidental: Cases  # random and found cases, which another run of the suite need not have
    unfinished: list[Check]  # for a reason that no finding accounts for
    sampled: frozenset[str]  # as in Coverage
    cut: frozenset[str]

    @property
    def is_exact(self) -> bool:
        return self.report.coverage.is_exact

    @cached_property
    def ran(self) -> Cases:
        return frozenset(self.report.cases)

    @cached_property
    def failed(self) -> ByCheck:
        failed: dict[str, set[str]] = {}
        for by_check in self.shown.values():
            for check, cases in by_check.items():
                failed.setdefault(check, set()).update(cases)
        return {check: frozenset(cases) for check, cases in failed.items()}

    @cached_property
    def failing(self) -> Cases:
        """Under any check."""
        return union(self.failed.values())

    @cached_property
    def failing_commands(self) -> Cases:
        return frozenset(filter(None, map(command_of, self.failing)))

    @cached_property
    def stopped(self) -> Cases:
        """The cases that did not run to their end, and so may hide any fault."""
        stops = (f for f in self.report.findings if f.kind in _STOPPING_KINDS)
        return union(union(self.shown_by(f).values()) for f in stops if f.detector != SUPPORT)

    def passed_by(self, check: str) -> Cases:
        return self.ran if check == SUPPORT else self.passed.get(check, NO_CASES)

    def looked_at(self, check: str) -> Cases:
        return self._looked_at.get(check, NO_CASES)

    @cached_property
    def _looked_at(self) -> ByCheck:
        checks = {*self.passed, *self.failed, SUPPORT}
        return {check: self.passed_by(check) | self.failed.get(check, NO_CASES) for check in checks}

    def shown_by(self, finding: Finding) -> ByCheck:
        """Lost support is in cases that did not run, so the finding itself lists them."""
        return self.shown.get(finding.fingerprint) or {finding.detector: frozenset(finding.cases)}


def evidence_of(report: Report) -> Evidence:
    coverage = report.coverage
    shown: dict[str, dict[str, Cases]] = {}
    for check, covered in coverage.checks.items():
        for key, positions in covered.failed.items():
            shown.setdefault(key, {})[check] = names_at(positions, report.cases)
    return Evidence(
        report,
        {check: names_at(each.passed, report.cases) for check, each in coverage.checks.items()},
        shown,
        names_at(coverage.incidental, report.cases),
        _unfinished(report),
        frozenset(coverage.sampled),
        frozenset(coverage.cut),
    )


def _unfinished(report: Report) -> list[Check]:
    stopped = (check for check in report.checks if check.reason or check.status == "not_checked")
    unfinished = [check for check in stopped if not check.blocked]
    is_explained = unfinished or report.timing_only or report.coverage.is_exact
    if report.outcome == "not_checked" and not is_explained:
        return [Check("", "not_checked", "a check is missing")]
    return unfinished


def with_coverage(
    report: Report,
    passed: Mapping[str, Collection[str]],
    shown: Mapping[str, Mapping[str, Collection[str]]],
    incidental: Collection[str] = (),
    *,
    is_exact: bool = True,
) -> Report:
    """Records outcomes in a report. `passed` is by check; `shown` by fingerprint and check."""
    failed: dict[str, dict[str, str]] = {check: {} for check in passed}
    places = defaultdict(list)
    for position, case in enumerate(report.cases):
        places[case].append(position)
    for key, by_check in shown.items():
        for check, cases in by_check.items():
            positions = sorted(position for case in set(cases) for position in places[case])
            failed.setdefault(check, {})[key] = as_ranges(positions)
    checks = {
        check: CheckCoverage(positions_of(passed.get(check, ()), report.cases), by_finding)
        for check, by_finding in failed.items()
    }
    return replace(
        report, coverage=Coverage(checks, positions_of(incidental, report.cases), is_exact)
    )


def union(sets: Iterable[Iterable[str]]) -> Cases:
    return NO_CASES.union(*sets)
