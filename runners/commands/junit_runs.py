"""Runs a test command, and reads which of its tests passed. It goes on after a crash."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from copyhunt.config.file import TestCommand
from copyhunt.importers.ctest_output import read_ctest_output
from copyhunt.importers.gtest_output import read_gtest_output
from copyhunt.importers.junit import JunitCase, read_junit, worst_results
from copyhunt.runners.commands.frameworks import (
    CTEST_FILES,
    Choice,
    names_its_files,
    prepared_command,
)
from copyhunt.runners.commands.pytest_notes import read_pytest_notes
from copyhunt.runners.commands.shell import Failure, failure_in, why_only_slow
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.machine.process import Ending, FolderLimit
from copyhunt.runners.workspace.workspace import Workspace
from copyhunt.support.errors import InputError
from copyhunt.support.text_files import read_text
from copyhunt.wording import listed

_PYTEST_COLLECTION_FAILURE = "collection failure"
_MAX_RESULT_BYTES = 128 << 20  # of all of a command's files
_MOST_RESTARTS = 20
_SIGNAL_IN_A_SHELLS_WORDS = re.compile(
    r"^(Segmentation fault|Aborted|Bus error|Illegal instruction|Floating point exception)"
    r"( \(core dumped\))?$",
    re.M,
)


@dataclass(frozen=True)
class Watch:
    """How a sanitizer takes part in a command."""

    wrapper: Sequence[str] = ()
    logs: FolderLimit | None = None
    ignores_status: bool = False  # of the command, which the tool would log as its own error


@dataclass(frozen=True)
class CommandResult:
    tests: list[JunitCase]  # named as cases
    failure: Failure | None  # of the command itself, beyond what its failed tests explain
    has_junit: bool = False
    ended: dict[str, Failure] = field(default_factory=dict)  # the tests that crashed or hung
    unfinished: str | None = None  # why, if that is no fault
    is_pytests: bool = False  # whose plugin runs just the chosen tests
    reported: tuple[str, ...] = ()  # the tests during which a sanitizer's log grew

    def named(self, status: str) -> set[str]:
        return {test.name for test in self.tests if test.status == status}

    @property
    def has_hung(self) -> bool:
        return any(each and each.kind == "timeout" for each in (self.failure, *self.ended.values()))


def run_test_command(
    workspace: Workspace, test: TestCommand, globs: tuple[str, ...] | None
) -> CommandResult:
    """`globs` choose among its tests, by the names of their cases."""
    attempt = _Attempt(workspace, test, Watch())
    result = attempt.run(Choice(globs))
    latest, restarts = result, 0
    while latest.ended and not latest.has_hung:
        if restarts == _MOST_RESTARTS:
            return replace(
                result, failure=Failure("crash", f"over {_MOST_RESTARTS} of its tests crash")
            )
        done = tuple(each.name for each in result.tests)
        latest = attempt.run(Choice(globs, done, tuple(result.ended)))
        if not latest.ended.keys() - result.ended.keys():  # it cannot be told to leave them out
            latest = replace(latest, ended={})
        tests, ended = worst_results([*result.tests, *latest.tests]), result.ended | latest.ended
        result, restarts = replace(latest, tests=tests, ended=ended, has_junit=True), restarts + 1
    return result


def run_watched(
    workspace: Workspace,
    test: TestCommand,
    globs: tuple[str, ...] | None,
    watch: Watch,
    plain: CommandResult,
) -> CommandResult:
    """Without the tests that crashed in its `plain` run, unless they are all that is asked for."""
    crashed = () if globs and set(globs) <= plain.ended.keys() else tuple(plain.ended)
    return _Attempt(workspace, test, watch).run(Choice(globs, crashed=crashed))


@dataclass(frozen=True)
class _Attempt:
    workspace: Workspace
    test: TestCommand
    watch: Watch

    def run(self, choice: Choice) -> CommandResult:
        workspace = self.workspace
        with (
            workspace.shared_folder() as folder,
            workspace.shared_folder(is_writable=False) as helpers,
        ):
            ending = self._finish(choice, folder, helpers)
            try:
                return self._read(ending, folder)
            except InputError as error:
                unreadable = Failure("error", f"its results could not be read: {error}")
                return CommandResult([], failure_in(ending) or unreadable)

    @property
    def _command(self) -> str:
        return self.test.command_for(self.workspace.job.suite)

    def _finish(self, choice: Choice, folder: Path, helpers: Path) -> Ending:
        workspace, test, logs = self.workspace, self.test, self.watch.logs
        for stale in self._own_files():  # from an earlier command of the job
            stale.unlink()
        command = f"(\n{self._command}\n) || true" if self.watch.ignores_status else self._command
        script = prepared_command(
            test,
            command,
            choice,
            folder,
            helpers,
            checkout=workspace.folder,
            sanitizer_logs=logs.folder if logs else None,
        )
        limits = [FolderLimit(folder, _MAX_RESULT_BYTES, "results"), *filter(None, [logs])]
        if test.junit:
            limits.append(FolderLimit(workspace.folder, _MAX_RESULT_BYTES, "results", test.junit))
        arguments = [*self.watch.wrapper, "/bin/sh", "-c", script]
        return workspace.run(
            self._command, arguments, workspace.config.limits.check_seconds, limits
        )

    def _read(self, ending: Ending, folder: Path) -> CommandResult:
        failure, notes = failure_in(ending), read_pytest_notes(folder)
        if ending.overrun == "files":
            return CommandResult([], failure)
        of_ctest = self._tests_of_ctest(ending, folder)
        found, has_files = self._tests_in_files(folder, beside_ctest=bool(of_ctest))
        found, has_files = found + of_ctest, has_files or bool(of_ctest)
        running = dict.fromkeys(notes.unfinished, ending.output)
        if not (notes.has_run or of_ctest):  # else such a program is in a test
            printed = read_gtest_output(ending.whole_output)
            running |= {self._case_of(each).name: each.log for each in printed.unfinished}
            found += printed.finished if running else ()
        tests = worst_results([*map(self._case_of, found), *notes.finished])
        if reason := why_only_slow(ending, self.workspace.config.limits.check_seconds):
            return CommandResult(tests, None, bool(tests), unfinished=reason)
        result = CommandResult(
            tests,
            failure,
            has_files or bool(running),
            is_pytests=notes.has_run,
            reported=tuple(notes.reported),
        )
        if running:
            how = (
                failure
                if failure and failure.kind != "error"
                else Failure("crash", "the test ended its process")
            )
            ended = {name: replace(how, output=log) for name, log in running.items()}
            return replace(
                result, tests=[t for t in tests if t.name not in ended], failure=None, ended=ended
            )
        if not (has_files or failure):
            return replace(result, failure=self._failure_for_no_files())
        return self._with_own_failure(result, ending)

    def _failure_for_no_files(self) -> Failure | None:
        if names_its_files(self.test, self._command):
            return Failure("error", "it wrote no JUnit XML")
        if re.search(r"\bpytest(?![\w./-])", self._command) and "junit" not in self._command:
            raise UnavailableError("pytest wrote no JUnit XML, so it may not have run to its end")
        return None

    def _with_own_failure(self, result: CommandResult, ending: Ending) -> CommandResult:
        # A module that pytest cannot import is listed as a test, but one that can never pass.
        if uncollected := [t for t in result.tests if t.message == _PYTEST_COLLECTION_FAILURE]:
            names = listed([each.name.removeprefix(f"{self.test.case}/") for each in uncollected])
            failure = Failure("error", f"pytest could not collect {names}", uncollected[0].log)
            return replace(
                result, tests=[t for t in result.tests if t not in uncollected], failure=failure
            )
        if not result.named("failed") or (result.failure and result.failure.kind != "error"):
            return result
        # The status is put down to a failed test, so only the shell tells of another program's end.
        logs = "\n".join(each.log for each in result.tests)
        signal = _SIGNAL_IN_A_SHELLS_WORDS.search(ending.whole_output)
        if signal and signal[0] not in logs:
            return replace(
                result,
                failure=Failure(
                    "crash", f"one of its programs ended in: {signal[1]}", ending.output
                ),
            )
        return replace(result, failure=None)

    def _tests_of_ctest(self, ending: Ending, folder: Path) -> list[JunitCase]:
        """It writes JUnit XML for us only if it was found on the PATH."""

        def read_log(path: Path) -> str:
            with suppress(InputError):  # its tests then lack their output
                return read_text(path, _MAX_RESULT_BYTES, within=self.workspace.folder)
            return ""

        if files := sorted(folder.glob(CTEST_FILES)):
            texts = (read_text(file, _MAX_RESULT_BYTES, within=folder) for file in files)
            return read_junit(texts, _with_gtests)
        if names_its_files(self.test, self._command):
            return []
        return read_ctest_output(ending.whole_output, read_log, _with_gtests)

    def _tests_in_files(self, folder: Path, *, beside_ctest: bool) -> tuple[list[JunitCase], bool]:
        files = dict.fromkeys(self._own_files(), self.workspace.folder)
        others = set(folder.glob("*.xml")) - set(folder.glob(CTEST_FILES))
        files |= dict.fromkeys(sorted(others), folder)
        texts = (read_text(file, _MAX_RESULT_BYTES, within=at) for file, at in files.items())
        return read_junit(filter(_is_whole, texts) if beside_ctest else texts), bool(files)

    def _case_of(self, test: JunitCase) -> JunitCase:
        """A test's name may hold a path, and each revision and build has a checkout of its own."""
        return replace(
            test, name=f"{self.test.case}/{test.name.replace(f'{self.workspace.root}/', '')}"
        )

    def _own_files(self) -> list[Path]:
        root = self.workspace.root
        if not (self.test.junit and root):
            return []
        found = (path for path in root.glob(self.test.junit) if path.is_file())
        return sorted(path for path in found if path.resolve().is_relative_to(root))


def _is_whole(junit: str) -> bool:
    """GoogleTest programs that CTest runs side by side may write into one file."""
    with suppress(InputError):
        return bool(read_junit([junit]))
    return False


def _with_gtests(ctest: JunitCase, output: str) -> list[JunitCase]:
    """The GoogleTest tests within one of CTest's, and itself unless they explain its result."""
    printed = read_gtest_output(output)
    inner = [*printed.finished, *printed.unfinished]
    has_failure = any(each.status == "failed" for each in inner)
    is_explained = inner and (has_failure or ctest.status != "failed")
    if ctest.status == "passed" and has_failure:  # it is meant to fail
        return [ctest]
    return inner if is_explained else [*inner, ctest]
