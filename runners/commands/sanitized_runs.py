"""Runs a test command under a sanitizer, and reads what that reported."""

import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from copyhunt.config.file import TestCommand
from copyhunt.importers.sanitizer_log import SanitizerLog, fold_records, read_sanitizer_log
from copyhunt.reporting.sources import Sources
from copyhunt.runners.checking.detectors.address_sanitizer import AddressSanitizer, built_with_asan
from copyhunt.runners.checking.detectors.asan_log import read_asan_reports
from copyhunt.runners.child.protocol import PLANTED_PREFIX
from copyhunt.runners.commands.junit_runs import CommandResult, run_test_command
from copyhunt.runners.commands.shell import run_command
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.machine.process import FolderLimit
from copyhunt.runners.machine.sanitizers.options import POOL_OFF
from copyhunt.runners.machine.sanitizers.trials import planted_program
from copyhunt.runners.machine.sanitizers.versions import tool_command
from copyhunt.runners.sandbox.view import program_with_its_kit
from copyhunt.runners.workspace.run_log import RunLog
from copyhunt.runners.workspace.workspace import Workspace
from copyhunt.support.errors import InputError
from copyhunt.support.text_files import read_text

_MAX_LOG_BYTES = 64 << 20
_OPTIONS = ("--target-processes=all", "--print-limit=1000")
_NO_QUARANTINE = ":quarantine_size_mb=0:thread_local_quarantine_size_kb=0"
_READ_PAST_END = """
import ctypes, sys
block = ctypes.CDLL(None).malloc
block.restype = ctypes.c_void_p
ctypes.CDLL(sys.argv[1]).copyhunt_planted_read(ctypes.c_void_p(block(100) + 100))
"""


def sanitize_test(
    tool: str, workspace: Workspace, test: TestCommand, plain: CommandResult
) -> tuple[SanitizerLog, Sources]:
    """Also returns the sources of the build that ran. `plain` is its run with no sanitizer."""
    try:
        with workspace.shared_folder() as folder:
            if tool == AddressSanitizer.name:
                return _under_asan(workspace, test, plain, folder)
            log = _under_compute_sanitizer(tool, workspace, test, plain, folder / "log")
    except (UnavailableError, InputError) as error:
        log = SanitizerLog((), str(error))
    return log, workspace.sources


def _under_compute_sanitizer(
    tool: str, workspace: Workspace, test: TestCommand, plain: CommandResult, path: Path
) -> SanitizerLog:
    wrapper = [*tool_command(workspace.device, tool, path), *_OPTIONS]
    workspace.space.show(
        *program_with_its_kit(wrapper[0]), workspace.device.build_harness_kernels()
    )
    watched = run_test_command(
        workspace.flavoured(workspace.flavour, POOL_OFF),
        test,
        wrapper,
        [_log_limit(path.parent)],
        ignores_status=bool(plain.named("failed")),  # which the tool would log as its own error
    )
    log = read_sanitizer_log(read_text(path, _MAX_LOG_BYTES, within=path.parent))
    if log.outcome != "clean":
        return _with_cut_noted(log, tool, plain, watched)
    if problem := _shortfall(tool, plain, watched):
        return SanitizerLog((), problem)
    path.unlink()
    _run_planted(workspace, planted_program(workspace.device, tool), wrapper)
    is_caught = PLANTED_PREFIX in read_text(path, _MAX_LOG_BYTES, within=path.parent)
    return SanitizerLog((), None if is_caught else f"{tool} did not catch a planted fault")


def _under_asan(
    workspace: Workspace, test: TestCommand, plain: CommandResult, folder: Path
) -> tuple[SanitizerLog, Sources]:
    built, planted = built_with_asan(workspace)
    logging = _logging_to(folder, built)
    watched = run_test_command(logging, test, (), [_log_limit(folder)])
    log = _take_asan_reports(folder, built.root)
    if log.outcome == "clean" and not watched.failure and (lost := _lost(plain, watched)):
        # A test of memory use fails merely because freed blocks are held back.
        lenient = _logging_to(folder, built, _NO_QUARANTINE)
        again = run_test_command(lenient, test, (), [_log_limit(folder)])
        watched = replace(watched, tests=watched.tests + [t for t in again.tests if t.name in lost])
        log = _take_asan_reports(folder, built.root)
    if log.outcome != "clean":
        return _with_cut_noted(log, AddressSanitizer.name, plain, watched), built.sources
    problem = _shortfall(AddressSanitizer.name, plain, watched)
    if not problem and (name := _unsanitized_binary(built.root)):
        problem = f"{name} was built without AddressSanitizer: compile it with g++ or $CXX"
    if not problem:
        _run_planted(logging, [sys.executable, "-I", "-c", _READ_PAST_END, str(planted)])
        if not _take_asan_reports(folder, None).faults:
            problem = "AddressSanitizer did not catch a planted over-read"
    return SanitizerLog((), problem), built.sources


def _logging_to(folder: Path, built: Workspace, more_options: str = "") -> Workspace:
    """It goes on after a fault, or a known one would hide all that follow.

    Its reports go to files, one for each process, since a test runner swallows what tests print.
    """
    options = {
        name: f'{built.extra_env[name]}:halt_on_error=0:log_path="{folder}/report"'
        for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS")
    }
    options["ASAN_OPTIONS"] += more_options
    return built.flavoured(built.flavour, built.extra_env | options)


def _log_limit(folder: Path) -> FolderLimit:
    return FolderLimit(folder, _MAX_LOG_BYTES, "reports")


def _run_planted(workspace: Workspace, program: list[str], wrapper: Sequence[str] = ()) -> None:
    """In the same way as the test, but out of the run's log, where it would pass for the test's."""
    run_command(replace(workspace, log=RunLog()), shlex.join(program), wrapper)


def _take_asan_reports(folder: Path, root: Path | None) -> SanitizerLog:
    faults, problem = [], None
    for path in sorted(folder.iterdir()):
        text = read_text(path, _MAX_LOG_BYTES, within=path.parent)
        path.unlink()
        if found := read_asan_reports(text, root):
            faults += found
        elif text.strip():
            problem = f"AddressSanitizer printed what is not understood: {text.strip()[:200]}"
    return SanitizerLog(fold_records(faults), problem)


def _with_cut_noted(
    log: SanitizerLog, tool: str, plain: CommandResult, watched: CommandResult
) -> SanitizerLog:
    """A fault that ends the command leaves it unknown how many of its tests were watched."""
    if log.problem or watched.tests or not plain.tests:
        return log
    return replace(log, problem=f"under {tool}, the command ended before its tests did")


def _unsanitized_binary(root: Path | None) -> str | None:
    """A program or library in the checkout that the sanitizer could not have watched."""
    for path in Sources(root).files():
        if path.suffix != ".o" and path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                if file.read(4) == b"\x7fELF" and b"__asan_init" not in file.read():
                    return path.name
    return None


def _shortfall(tool: str, plain: CommandResult, watched: CommandResult) -> str | None:
    """Only the sanitizer's own reports are faults: a test that fails under it was not checked."""
    if watched.failure:
        return f"under {tool}, {watched.failure.message}"
    if lost := _lost(plain, watched):
        return f"under {tool}, {min(lost)} did not pass"
    return None


def _lost(plain: CommandResult, watched: CommandResult) -> set[str]:
    return plain.named("passed") - watched.named("passed")
