"""Runs every check on one subject, and gathers the findings."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from copyhunt.analysis.evidence import with_coverage
from copyhunt.config.suites import suite_named
from copyhunt.model.case import Case
from copyhunt.model.layout import is_huge
from copyhunt.model.report import BOUNDS_CHECKS, OperatorSummary, Report
from copyhunt.runners.checking.blind_spots import too_large_reason, unproven_cases, why_too_little
from copyhunt.runners.checking.detectors.base import Detector, Sanitizer, ValueDetector
from copyhunt.runners.checking.detectors.call_checks import Leaks, StreamOrder
from copyhunt.runners.checking.detectors.guard_pages import GuardPages
from copyhunt.runners.checking.detectors.sanitizers import open_sanitizer, sanitizers_for
from copyhunt.runners.checking.findings import fold_findings
from copyhunt.runners.checking.lanes import lanes_for, run_in_lanes
from copyhunt.runners.checking.run_check import CheckResult, run_check
from copyhunt.runners.checking.selection import (
    for_many_calls,
    for_memory_checks,
    for_slow_tools,
    inexpressible,
    too_large_cases,
)
from copyhunt.runners.checking.shrink import Budget
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.machine.gpu_sharing import checks_at_once, loads_at_once
from copyhunt.runners.operators.declared.operator import DeclaredOperator
from copyhunt.runners.progress import Progress
from copyhunt.runners.workspace.process_pool import ProcessPool
from copyhunt.runners.workspace.subject_process import SubjectProcess
from copyhunt.runners.workspace.workspace import Workspace
from copyhunt.support.threads import side_by_side
from copyhunt.wording import counted

_IMPORTING = "importing"


class _Plan(NamedTuple):
    name: str
    make: Callable[[], Detector]
    cases: list[Case]
    usable: set[str]  # the names of those that got far enough in the values check


class SubjectChecks:
    def __init__(
        self, workspace: Workspace, pool: ProcessPool, progress: Progress, most_lanes: int
    ) -> None:
        self._workspace, self._pool, self._most_lanes = workspace, pool, most_lanes
        self._progress = progress
        self._suite = suite_named(workspace.job.suite)
        self._detectors: dict[str, Detector] = {}
        self._cleanup = ExitStack()

    def run(self, report: Report, cases: list[Case], *, shrinks: bool = True) -> Report:
        """Raises BuildError if the subject cannot be imported."""
        workspace = self._workspace
        reasons = {
            c.name: inexpressible(c, workspace.library, on_gpu=workspace.device.is_gpu)
            for c in cases
        }
        skipped = {name: reason for name, reason in reasons.items() if reason}
        cases = [case for case in cases if case.name not in skipped]
        with self._cleanup:
            # Values come first: they warm the subject's caches, and tell the other
            # checks which cases are unsupported or would only hang again.
            detector = self._open(lambda: ValueDetector(workspace, self._borrow()))
            values = self._check_values(detector, cases)
            too_large = too_large_cases(
                workspace.job, workspace.config, workspace.operator, on_gpu=workspace.device.is_gpu
            )
            skipped |= {case.name: too_large_reason(self._suite.name) for case in too_large}
            if isinstance(workspace.operator, DeclaredOperator):
                values.stop(why_too_little(values, cases, too_large))
            left_out = values.unsupported.keys() | values.skipped.keys()
            supported = [case for case in cases if case.name not in left_out]
            with workspace.space.gpu_turns.alone():  # other work would stretch their waits
                of_calls = self._check_calls(detector, values, supported)
            results = [values, *of_calls, *self._check_memory(values, supported)]

            sanitizers = [d for d in self._detectors.values() if isinstance(d, Sanitizer)]
            for sanitizer in sanitizers:
                sanitizer.answer_case_by_case()
            bounds = next((s for s in sanitizers if s.name in BOUNDS_CHECKS), None)
            observations = [seen for result in results for seen in result.observations]
            budget = Budget(self._suite.shrinking_trials, self._suite.shrinking_seconds)
            findings, shown = fold_findings(
                observations, bounds, budget if shrinks else Budget(0, 0), self._progress
            )
        versions = detector.process.versions | ({"sanitizer": bounds.version} if bounds else {})
        report = replace(
            report,
            environment=report.environment | versions,
            checks=tuple(result.summary() for result in results),
            findings=tuple(findings),
            cases=tuple(case.name for case in cases if case.name in values.ran),
            unsupported={
                c.name: values.unsupported[c.name] for c in cases if c.name in values.unsupported
            },
            skipped=skipped | values.skipped,
            summaries=tuple(values.summaries),
            operators=(
                OperatorSummary(
                    workspace.operator.name,
                    len(values.ran),
                    "not_checked",
                    too_large=len(too_large),
                    unproven=len(unproven_cases(values)),
                    unjudged_elements=sum(each.elements for each in values.unjudged.values()),
                ),
            ),
        )
        passed = {result.name: result.passed for result in results}
        return with_coverage(report, passed, shown, {c.name for c in cases if c.is_incidental})

    def _check_values(self, detector: Detector, cases: list[Case]) -> CheckResult:
        workspace = self._workspace
        with ExitStack() as loans:
            further_lanes = range(1, lanes_for(cases, self._most_lanes))
            helpers = [loans.enter_context(self._pool.borrowed()) for _ in further_lanes]
            self._progress(_IMPORTING, 0, 1)
            for process in (detector.process, *helpers):
                process.load_ahead()
            if not any(map(is_huge, cases)):  # those need all of the GPU's memory
                self._load_memory_checks_ahead()
            detector.process.load()
            self._progress(_IMPORTING, 1, 1)
            return run_in_lanes(
                [detector, *(ValueDetector(workspace, process) for process in helpers)],
                cases,
                self._progress,
                workspace.cancelled,
                seconds=workspace.config.limits.check_seconds,
                patience=self._suite.patience,
            )

    def _load_memory_checks_ahead(self) -> None:
        makers = self._memory_detectors()
        wanted = [name for name in makers if not self._workspace.job.options.why_left_out(name)]
        for name in wanted[: loads_at_once(self._workspace.device) - 1]:
            with suppress(UnavailableError):  # its check meets that again, and reports it
                self._open(makers[name]).process.load_ahead()

    def _memory_detectors(self) -> dict[str, Callable[[], Detector]]:
        workspace = self._workspace
        tools = {
            tool: partial(open_sanitizer, workspace, tool) for tool in sanitizers_for(workspace)
        }
        return {GuardPages.name: lambda: GuardPages(workspace, self._borrow()), **tools}

    def _check_calls(
        self, by_values: Detector, values: CheckResult, cases: list[Case]
    ) -> list[CheckResult]:
        workspace = self._workspace
        sample = for_many_calls(cases, self._suite, workspace.operator)
        if not sample:
            return []
        kinds = (StreamOrder, Leaks) if workspace.device.is_gpu else (Leaks,)
        return [
            self._try_check(
                _Plan(kind.name, partial(kind, workspace, by_values.process), sample, values.passed)
            )
            for kind in kinds
        ]

    def _check_memory(self, values: CheckResult, cases: list[Case]) -> list[CheckResult]:
        workspace = self._workspace
        cases = for_memory_checks(cases)
        usable = values.ran - values.overran
        # A guard page fault means something only in a case that otherwise runs to its end.
        run_to_the_end = usable - values.failing_with("crash", "error", "misaligned")
        makers = self._memory_detectors()
        plans = [_Plan(GuardPages.name, makers.pop(GuardPages.name), cases, run_to_the_end)]
        for tool, make in makers.items():
            share = cases if tool in BOUNDS_CHECKS else for_slow_tools(cases, self._suite)
            plans.append(_Plan(tool, make, share, usable - values.failing_with("error")))

        at_once = min(len(plans), checks_at_once(workspace.device))
        with workspace.space.checking_memory:
            return side_by_side(self._try_check, plans, at_once, workspace.cancelled)

    def _try_check(self, plan: _Plan) -> CheckResult:
        name, make, cases, usable = plan
        if reason := self._workspace.job.options.why_left_out(name):
            return CheckResult(name, len(cases), unfinished=reason)
        runnable = [case for case in cases if case.name in usable]
        stopped = counted(len(cases) - len(runnable), "case")
        lacking = f"{stopped} did not get through the values check"
        if not runnable:
            reason = lacking if cases else "no case suits this check"
            return CheckResult(name, len(cases), unfinished=reason, blocked=bool(cases))
        try:
            result = self._check(self._detectors.get(name) or self._open(make), runnable)
        except UnavailableError as error:
            return CheckResult(name, len(cases), unfinished=str(error))
        result.total = len(cases)
        if len(runnable) < len(cases):
            result.stop(lacking, blocked=True)
        return result

    def _borrow(self) -> SubjectProcess:
        return self._cleanup.enter_context(self._pool.borrowed())

    def _open(self, make: Callable[[], Detector]) -> Detector:
        detector = make()
        self._cleanup.callback(detector.close)
        self._detectors[detector.name] = detector
        return detector

    def _check(self, detector: Detector, cases: list[Case]) -> CheckResult:
        return run_check(
            detector,
            cases,
            self._progress,
            seconds=self._workspace.config.limits.check_seconds,
            patience=self._suite.patience,
        )
