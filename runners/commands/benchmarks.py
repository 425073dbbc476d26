"""Runs a benchmark command: once as a check, then once for each round."""

import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from copyhunt.analysis.evidence import with_coverage
from copyhunt.config.file import BenchmarkCommand
from copyhunt.importers.formats import MAX_FILE_BYTES, read_results
from copyhunt.importers.measurements import Measurement
from copyhunt.model.report import BENCHMARK, Check, Report
from copyhunt.reporting.imported import timings_of, with_measurements
from copyhunt.runners.checking.selection import is_selected
from copyhunt.runners.commands.shell import OUTPUT, Failure, results_limit, run_command
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.machine.gpu_watch import looking_meanwhile
from copyhunt.runners.progress import Progress
from copyhunt.runners.testable import Checked, Round
from copyhunt.runners.workspace.workspace import Workspace
from copyhunt.support.errors import InputError
from copyhunt.support.text_files import read_text


class BenchmarkUnderTest:
    def __init__(self, workspace: Workspace, benchmark: BenchmarkCommand) -> None:
        self._workspace, self._benchmark = workspace, benchmark
        self.case = benchmark.case
        self._cases: set[str] = set()  # those that the check found fit to time

    def check(self, blank: Report, progress: Progress) -> Checked:
        """It also warms the caches."""
        progress(self.case, 0, 1)
        report = self._check(replace(blank, timing_only=True))
        progress(self.case, 1, 1)
        return Checked(report, self if self._cases else None)

    def _check(self, blank: Report) -> Report:
        try:
            name, result = self.case, self.run()
        except UnavailableError as error:
            return replace(blank, checks=(Check(BENCHMARK, "not_checked", str(error), 0, 1),))
        report = replace(blank, cases=(name,))
        if isinstance(result, Failure):
            report, result = replace(report, findings=(result.as_finding(name, BENCHMARK),)), []
        self._cases = {timing.case for timing in timings_of(result, on_gpu=False)}
        report = with_measurements(report, result, 1 + sum(m.status != "skipped" for m in result))
        # The command's own case passes only if something was measured.
        passed = {name, *(m.name for m in result if m.status == "ok")} if self._cases else set()
        shown = {finding.fingerprint: {BENCHMARK: finding.cases} for finding in report.findings}
        return with_coverage(report, {BENCHMARK: passed}, shown)

    def sample(self, only: Collection[str] | None, look: Callable[[], None]) -> Round:
        wanted = self._cases if only is None else self._cases.intersection(only)
        if not wanted:
            return Round()
        try:
            with looking_meanwhile(look):
                result = self.run()
        except UnavailableError as error:
            return Round(failures=dict.fromkeys(wanted, str(error)))
        if isinstance(result, Failure):
            return Round(failures=dict.fromkeys(wanted, result.message))
        on_gpu = self._workspace.device.is_gpu
        timings = timings_of((m for m in result if m.name in wanted), on_gpu=on_gpu)
        missing = wanted - {timing.case for timing in timings}
        return Round(timings, dict.fromkeys(missing, "a round gave no value"))

    def run(self, wrapper: Sequence[str] = ()) -> list[Measurement] | Failure:
        workspace, benchmark = self._workspace, self._benchmark
        with workspace.shared_folder() as folder:
            path = folder / "results"
            command = benchmark.command.replace(OUTPUT, shlex.quote(str(path)))
            if OUTPUT not in benchmark.command:
                command = f"exec > {shlex.quote(str(path))}\n{command}"
            if failure := run_command(workspace, command, wrapper, [results_limit(folder)]):
                return failure
            try:
                text = read_text(path, MAX_FILE_BYTES, within=folder)
                found = read_results(text, benchmark).measurements
            except InputError as error:
                return Failure("error", f"its results could not be read: {error}")
        if not found:
            return Failure("error", "it gave no results")
        named = (replace(m, name=f"{benchmark.case}/{m.name}") for m in found)
        return [m for m in named if is_selected(m.name, workspace.job, workspace.config)]
