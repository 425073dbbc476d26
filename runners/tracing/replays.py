"""Runs one side's operator or benchmark command under the tracer, and under the profiler."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Protocol

from copyhunt.model.trace import Scope, Trace
from copyhunt.runners.check_revision import OperatorUnderTest, testables_of
from copyhunt.runners.child.protocol import SEPARATING_KERNEL, Request
from copyhunt.runners.commands.benchmarks import BenchmarkUnderTest
from copyhunt.runners.commands.shell import Failure
from copyhunt.runners.errors import BuildError, UnavailableError
from copyhunt.runners.machine.gpu_sharing import loads_at_once
from copyhunt.runners.tracer.injection import call_traced, tracing_wrapper
from copyhunt.runners.tracer.records import Records, read_all_records
from copyhunt.runners.tracing.counters import CountedLaunch, profiler_command, read_counters
from copyhunt.runners.tracing.summaries import trace_of_call, trace_of_command
from copyhunt.runners.workspace.subject_process import SubjectProcess
from copyhunt.runners.workspace.workspace import Workspace
from copyhunt.support.errors import InputError
from copyhunt.support.text_files import read_text

_COUNTERS, _MAX_LOG_BYTES = "counters.csv", 16 << 20
_COMMAND_SECONDS = 20


class Replay(Protocol):
    scope: Scope
    workspace: Workspace
    records: list[Records]  # of each process, after `trace`

    def has(self, case: str) -> bool: ...

    def start(self, held: ExitStack) -> None:
        """Returns at once, so that both sides load side by side."""

    def wait_until_idle(self) -> None: ...

    def trace(self, cases: Sequence[str]) -> list[Trace]:
        """One for each case. Raises UnavailableError if it fails."""

    def count(self, cases: Sequence[str], symbols: Collection[str]) -> list[list[CountedLaunch]]:
        """Each case's launches, of those kernels at least. Raises UnavailableError if it fails."""


class OperatorReplay:
    scope: Scope = "call"

    def __init__(self, operator: OperatorUnderTest) -> None:
        self.workspace = operator.workspace
        self.records: list[Records] = []
        self._cases = {case.name: case for case in operator.cases}
        self._can_wait = loads_at_once(self.workspace.device) > 1

    def has(self, case: str) -> bool:
        return case in self._cases

    def start(self, held: ExitStack) -> None:
        self._folder = held.enter_context(self.workspace.shared_folder())
        wrapper = tracing_wrapper(self.workspace, self._folder)
        self._process = held.enter_context(SubjectProcess(self.workspace, wrapper=wrapper))
        self._held = held
        if self._can_wait:
            self._process.load_ahead()
            with suppress(UnavailableError):  # `count` meets that again, and reports it
                self._profiled.load_ahead()

    def wait_until_idle(self) -> None:
        if self._can_wait:
            self._process.load()
            with suppress(BuildError, UnavailableError):
                self._profiled.load()

    def count(self, cases: Sequence[str], symbols: Collection[str]) -> list[list[CountedLaunch]]:
        answers = [self._profiled.ask(Request("count", self._cases[case])) for case in cases]
        self._profiled.rest()  # the profiler writes its log at the end
        groups: list[list[CountedLaunch]] = [[]]
        for launch in _read_counters(self._folder):
            if launch.symbol == SEPARATING_KERNEL:
                groups.append([])
            else:
                groups[-1].append(launch)
        if len(groups) != len(cases) + 1 or any(each.faults or each.reason for each in answers):
            raise UnavailableError("a call failed under ncu")
        return groups[:-1]

    @cached_property
    def _profiled(self) -> SubjectProcess:
        profiler = profiler_command(self.workspace, self._folder / _COUNTERS)
        wrapper = [*profiler, "--profile-from-start=off", "--target-processes=application-only"]
        return self._held.enter_context(SubjectProcess(self.workspace, wrapper=wrapper))

    def trace(self, cases: Sequence[str]) -> list[Trace]:
        for case in cases:
            call_traced(self._process, self._cases[case])
        self._process.stop()
        self.records = read_all_records(self._folder)
        marked = next((records for records in self.records if records.marks), Records())
        return [trace_of_call(marked, case) for case in cases]


class CommandReplay:
    scope: Scope = "command"

    def __init__(self, workspace: Workspace, benchmark: BenchmarkUnderTest) -> None:
        self.workspace, self._benchmark = workspace, benchmark
        self.records: list[Records] = []

    def has(self, case: str) -> bool:
        return case.startswith(f"{self._benchmark.case}/")

    def start(self, held: ExitStack) -> None:
        self._folder = held.enter_context(self.workspace.shared_folder())
        self._wrapper = tracing_wrapper(self.workspace, self._folder)

    def wait_until_idle(self) -> None:
        """Nothing runs before `trace`."""

    def trace(self, cases: Sequence[str]) -> list[Trace]:
        if isinstance(result := self._benchmark.run(self._wrapper), Failure):
            raise UnavailableError(f"under the tracer, {result.message}")
        self.records = read_all_records(self._folder)
        return [trace_of_command(self.records)] * len(cases)

    def count(self, cases: Sequence[str], symbols: Collection[str]) -> list[list[CountedLaunch]]:
        wrapper = [
            *("timeout", str(_COMMAND_SECONDS)),  # a benchmark that holds its stream never ends
            *profiler_command(self.workspace, self._folder / _COUNTERS),
            *("--target-processes=all", "--filter-mode=per-launch-config", "--launch-count=1"),
            *("--kernel-name-base=mangled", f"--kernel-name=regex:^({'|'.join(symbols)})$"),
        ]
        self._benchmark.run(wrapper)
        return [_read_counters(self._folder)] * len(cases)


def replays_of(workspace: Workspace) -> list[Replay]:
    replays: list[Replay] = []
    for testable in testables_of(workspace, timed_only=True):
        if isinstance(testable, OperatorUnderTest):
            replays.append(OperatorReplay(testable))
        elif isinstance(testable, BenchmarkUnderTest):
            replays.append(CommandReplay(workspace, testable))
    return replays


def _read_counters(folder: Path) -> list[CountedLaunch]:
    try:
        return read_counters(read_text(folder / _COUNTERS, _MAX_LOG_BYTES, within=folder))
    except InputError as error:
        raise UnavailableError("ncu wrote no log") from error
