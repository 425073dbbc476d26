"""Checks all that a checkout offers, its operators, tests and benchmarks, and says what to time."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

from copyhunt.analysis.evidence import evidence_of, with_coverage
from copyhunt.analysis.fingerprints import fingerprint
from copyhunt.git import GitError
from copyhunt.model.case import COPY_NAME, Case
from copyhunt.model.layout import is_huge
from copyhunt.model.report import (
    MAX_LISTED_CASES,
    NO_CASES,
    SUPPORT,
    VALUES,
    Check,
    HeldTo,
    OperatorSummary,
    Report,
)
from copyhunt.reporting.imported import failure_of_case
from copyhunt.reporting.merging import merged
from copyhunt.runners.checking.check_subject import SubjectChecks
from copyhunt.runners.checking.families import by_member, with_installed_members
from copyhunt.runners.checking.lost_support import find_lost_support
from copyhunt.runners.checking.repro import repro_command
from copyhunt.runners.checking.selection import for_warming_up, select_cases, select_commands
from copyhunt.runners.commands.benchmarks import BenchmarkUnderTest
from copyhunt.runners.commands.tests import CommandUnderTest
from copyhunt.runners.errors import BuildError, UnavailableError
from copyhunt.runners.machine.gpu_sharing import lanes_on, loads_at_once
from copyhunt.runners.operators.base import Operator
from copyhunt.runners.operators.declared.operator import DeclaredOperator
from copyhunt.runners.operators.parts import Family
from copyhunt.runners.progress import Progress
from copyhunt.runners.testable import Checked, Sampler, Testable
from copyhunt.runners.timing.subject_sampler import SubjectSampler
from copyhunt.runners.workspace.operator_workspaces import for_operator, reference_from
from copyhunt.runners.workspace.operators import operators_of
from copyhunt.runners.workspace.process_pool import ProcessPool
from copyhunt.runners.workspace.workspace import Workspace
from copyhunt.support.threads import side_by_side


@dataclass(frozen=True)
class OperatorUnderTest:
    workspace: Workspace
    cases: list[Case]
    has_peers: bool  # other operators, which can be checked even if this one cannot be imported
    is_repeat: bool = False  # it only asks which cases fail
    is_only_operator: bool = True  # of this run, so that it has all of the lanes

    @cached_property
    def pool(self) -> ProcessPool:
        return ProcessPool(self.workspace)

    def check(self, blank: Report, progress: Progress) -> Checked:
        """Raises BuildError if the function cannot be imported."""
        name = self.workspace.operator.name
        if name != COPY_NAME:
            progress = partial(_named_progress, progress, name)
        lanes = lanes_on(self.workspace.device) if self.is_only_operator else 1
        try:
            report = SubjectChecks(self.workspace, self.pool, progress, lanes).run(
                blank, self.cases, shrinks=not self.is_repeat
            )
        except BuildError as error:
            if not self.has_peers:
                raise
            report = self._not_imported(blank, str(error))
        try:
            unsupported = {} if self.is_repeat else report.unsupported
            if lost := find_lost_support(self.workspace, self.cases, unsupported, progress):
                report = replace(report, findings=(*report.findings, lost))
        except (UnavailableError, GitError) as error:
            gap = Check(SUPPORT, "not_checked", f"the parent commit cannot be run: {error}")
            report = replace(report, checks=(*report.checks, gap))
        report = self._by_operator(report)
        # An over-read that gives right values can still be timed. A wrong result has no speed.
        right = evidence_of(report).passed_by(VALUES)
        passed = [case for case in self.cases if case.name in right]
        if timed := [case for case in passed if case.timed]:
            warm_up = for_warming_up(passed)
            return Checked(report, SubjectSampler(self.workspace, self.pool, timed, warm_up))
        self.pool.stop()
        return Checked(report)

    def _by_operator(self, report: Report) -> Report:
        if isinstance(self.workspace.operator, Family):
            return by_member(report, self.cases)
        name = self.workspace.operator.name
        summary = replace(
            next(iter(report.operators), OperatorSummary(name, 0, report.outcome)),
            cases=len(report.cases),
            outcome=report.outcome,
            refused=len(report.unsupported),
            reference_from=reference_from(self.workspace),
            held_to=_held_to(self.workspace.operator),
        )
        findings = tuple(replace(finding, operator=name) for finding in report.findings)
        return replace(report, findings=findings, operators=(summary,))

    def _not_imported(self, blank: Report, problem: str) -> Report:
        message, _, log = problem.partition("\n")
        key = fingerprint(self.workspace.operator.name, "import")
        names = tuple(case.name for case in self.cases)
        failure = failure_of_case(names[0], VALUES, message, log)
        finding = replace(failure, fingerprint=key, cases=names[:MAX_LISTED_CASES])
        check = Check(VALUES, "faults", None, len(names), len(names))
        report = replace(blank, checks=(check,), findings=(finding,), cases=names)
        incidental = [case.name for case in self.cases if case.is_incidental]
        return with_coverage(report, {}, {key: {VALUES: names}}, incidental)


def _held_to(operator: Operator[Any]) -> HeldTo:
    declaration = operator.declaration if isinstance(operator, DeclaredOperator) else None
    if declaration is None or declaration.reference:
        return "reference"
    if declaration.calls and not declaration.is_random:
        return "itself"
    return "judge" if declaration.judge else "nothing"


def _named_progress(progress: Progress, operator: str, stage: str, done: int, total: int) -> None:
    progress(f"{operator}: {stage}", done, total)


def check_revision(
    workspace: Workspace, testables: list[Testable], blank: Report, progress: Progress
) -> tuple[Report, list[Sampler]]:
    if not testables:
        nothing = Check(VALUES, "not_checked", NO_CASES)
        return replace(blank, checks=(nothing,)), []
    results = _check_each(workspace, testables, blank, progress)
    report = merged([result.report for result in results])
    if any(each.reference_from for each in report.operators):
        report = replace(report, has_own_terms=False)
    findings = tuple(
        replace(finding, repro=repro_command(workspace.job, report, finding))
        for finding in report.findings
    )
    timing_only = all(result.report.timing_only for result in results)
    samplers = [result.sampler for result in results if result.sampler]
    digests = workspace.sources.line_digests(findings)
    report = replace(report, findings=findings, timing_only=timing_only, line_digests=digests)
    return report, samplers


def _check_each(
    workspace: Workspace, testables: list[Testable], blank: Report, progress: Progress
) -> list[Checked]:
    """Operators are checked several at a time. A command may need the whole GPU."""
    operators = [each for each in testables if isinstance(each, OperatorUnderTest)]
    has_huge_cases = any(is_huge(case) for each in operators for case in each.cases)
    lanes = 1 if has_huge_cases else lanes_on(workspace.device)
    failures: list[Exception] = []
    start_ahead(operators[:lanes])
    upcoming, mutex = iter(operators[lanes:]), threading.Lock()

    def check(operator: OperatorUnderTest) -> Checked | None:
        if failures:
            return None
        with mutex:
            start_ahead(islice(upcoming, 1))
        try:
            checked = operator.check(blank, progress)
        except (BuildError, UnavailableError) as error:  # these end the run, and not the job
            failures.append(error)
            return None
        if len(testables) == 1:
            operator.pool.wait_until_idle()  # so that none of its processes disturbs a round
        else:
            operator.pool.stop()  # or every operator's processes would be kept at once
        return checked

    results = side_by_side(check, operators, lanes, workspace.cancelled)
    if failures:
        raise failures[0]
    commands = (each for each in testables if not isinstance(each, OperatorUnderTest))
    return [*filter(None, results), *(each.check(blank, progress) for each in commands)]


def may_be_timed(testable: Testable) -> bool:
    if isinstance(testable, OperatorUnderTest):
        return any(case.timed for case in testable.cases)
    return isinstance(testable, BenchmarkUnderTest)


def can_share_gpu(testable: Testable) -> bool:
    """Whether another revision may be checked beside it."""
    if not isinstance(testable, OperatorUnderTest):
        return False
    is_only_values = set(testable.workspace.job.options.checks) == {VALUES}
    return is_only_values and not any(map(is_huge, testable.cases))


def start_ahead(testables: Iterable[Testable], processes: int = 1) -> None:
    """On a GPU, has these operators imported while other work goes on."""
    for testable in testables:
        if not isinstance(testable, OperatorUnderTest) or any(map(is_huge, testable.cases)):
            return
        if loads_at_once(testable.workspace.device) > 1:
            with suppress(UnavailableError):  # its check meets that again, and reports it
                testable.pool.start_ahead(processes)


def testables_of(
    workspace: Workspace, *, timed_only: bool = False, is_repeat: bool = False
) -> list[Testable]:
    job, config = workspace.job, workspace.config
    on_gpu = workspace.device.is_gpu
    selected = []
    for operator in operators_of(job, config, on_gpu=on_gpu):
        if isinstance(operator, Family):
            operator = with_installed_members(operator, replace(workspace, operator=operator))
        cases = select_cases(job, config, operator, on_gpu=on_gpu)
        if cases := [case for case in cases if case.timed or not timed_only]:
            selected.append((for_operator(workspace, operator), cases))
    tests, benchmarks = select_commands(job, config)
    if timed_only:
        tests = []
    has_peers = len(config.operators) + bool(config.subject.entry) > 1
    testables: list[Testable] = [
        OperatorUnderTest(*each, has_peers, is_repeat, len(selected) == 1) for each in selected
    ]
    testables += [CommandUnderTest(workspace, test) for test in tests]
    testables += [BenchmarkUnderTest(workspace, benchmark) for benchmark in benchmarks]
    return testables
