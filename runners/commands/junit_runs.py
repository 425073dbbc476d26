"""Runs a test command once, and reads which of its tests passed."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from copyhunt.config.file import TestCommand
from copyhunt.importers.formats import MAX_FILE_BYTES
from copyhunt.importers.junit import JunitCase, read_junit
from copyhunt.runners.commands.shell import OUTPUT, Failure, results_limit, run_command
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.machine.process import FolderLimit
from copyhunt.runners.workspace.workspace import Workspace
from copyhunt.support.errors import InputError
from copyhunt.support.text_files import read_text
from copyhunt.wording import listed

_PYTEST_COLLECTION_FAILURE = "collection failure"


@dataclass(frozen=True)
class CommandResult:
    tests: list[JunitCase]  # named as cases
    failure: Failure | None  # of the command itself, beyond what its failed tests explain
    has_junit: bool = False

    def named(self, status: str) -> set[str]:
        return {test.name for test in self.tests if test.status == status}


def run_test_command(
    workspace: Workspace,
    test: TestCommand,
    wrapper: Sequence[str] = (),
    folder_limits: Sequence[FolderLimit] = (),
    *,
    ignores_status: bool = False,
) -> CommandResult:
    with workspace.shared_folder() as folder:
        ours = folder / "junit.xml"
        for stale in _own_files(workspace, test):  # from an earlier command of the job
            stale.unlink()
        command = _writing_to(ours, test)
        if ignores_status:
            command = f"(\n{command}\n) || true"
        failure = run_command(workspace, command, wrapper, [results_limit(folder), *folder_limits])
        try:
            files = dict.fromkeys(_own_files(workspace, test), workspace.folder)
            files |= dict.fromkeys(sorted(folder.iterdir()), folder)
            found = read_junit(read_text(f, MAX_FILE_BYTES, within=at) for f, at in files.items())
        except InputError as error:
            unreadable = Failure("error", f"its results could not be read: {error}")
            return CommandResult([], failure or unreadable)
    if not (files or failure):
        if test.junit or OUTPUT in test.command:
            failure = Failure("error", "it wrote no JUnit XML")
        elif re.search(r"\bpytest(?![\w./-])", test.command) and "junit" not in test.command:
            raise UnavailableError("pytest wrote no JUnit XML, so it may not have run to its end")
    # A module that pytest cannot import is listed as a test, but one that can never pass.
    if uncollected := [each for each in found if each.message == _PYTEST_COLLECTION_FAILURE]:
        found = [each for each in found if each not in uncollected]
        names = listed([each.name for each in uncollected])
        failure = Failure("error", f"pytest could not collect {names}", uncollected[0].log)
    elif failure and failure.kind == "error" and any(each.status == "failed" for each in found):
        failure = None
    # A test's name may hold a path, and each revision and build has a checkout of its own.
    checkout = f"{workspace.root}/"
    tests = [replace(t, name=f"{test.case}/{t.name.replace(checkout, '')}") for t in found]
    return CommandResult(tests, failure, has_junit=bool(files))


def _writing_to(path: Path, test: TestCommand) -> str:
    """pytest and GoogleTest write JUnit XML when their variables ask for it."""
    if test.junit or OUTPUT in test.command:
        return test.command.replace(OUTPUT, shlex.quote(str(path)))
    option = shlex.quote(shlex.quote(f"--junitxml={path}"))
    folder = shlex.quote(f"xml:{path.parent}/")  # for a file of each program's own
    return f'export PYTEST_ADDOPTS="$PYTEST_ADDOPTS "{option} GTEST_OUTPUT={folder}\n{test.command}'


def _own_files(workspace: Workspace, test: TestCommand) -> list[Path]:
    if not (test.junit and workspace.root):
        return []
    found = (path for path in workspace.root.glob(test.junit) if path.is_file())
    return sorted(path for path in found if path.resolve().is_relative_to(workspace.root))
