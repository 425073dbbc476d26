"""Runs a test command under a sanitizer, and reads what that reported."""

import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from copyhunt.config.file import TestCommand
from copyhunt.importers.sanitizer_log import SanitizerLog, fold_records, read_sanitizer_log
from copyhunt.reporting.sources import Sources
from copyhunt.runners.checking.detectors.address_sanitizer import AddressSanitizer, built_with_asan
from copyhunt.runners.checking.detectors.asan_log import read_asan_reports
from copyhunt.runners.child.protocol import PLANTED_PREFIX
from copyhunt.runners.commands.junit_runs import CommandResult, Watch, run_watched
from copyhunt.runners.commands.shell import run_command
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.machine.process import FolderLimit
from copyhunt.runners.machine.sanitizers.options import POOL_OFF
from copyhunt.runners.machine.sanitizers.trials import planted_program
from copyhunt.runners.machine.sanitizers.versions import tool_command
from copyhunt.runners.sandbox.view import program_with_its_kit
from copyhunt.runners.tracer.bulk_stores import may_report_written_memory, why_reports_are_void
from copyhunt.runners.workspace.run_log import RunLog
from copyhunt.runners.workspace.workspace import Workspace
from copyhunt.support.errors import InputError
from copyhunt.support.text_files import read_text

_MAX_LOG_BYTES = 64 << 20
_MOST_RECORDS = 1000
_NO_QUARANTINE = ":quarantine_size_mb=0:thread_local_quarantine_size_kb=0"
_READ_PAST_END = """
import ctypes, sys
block = ctypes.CDLL(None).malloc
block.restype = ctypes.c_void_p
ctypes.CDLL(sys.argv[1]).copyhunt_planted_read(ctypes.c_void_p(block(100) + 100))
"""


@dataclass(frozen=True)
class SanitizedTest:
    tool: str
    workspace: Workspace
    test: TestCommand
    plain: CommandResult  # its run with no sanitizer

    def check(self, globs: tuple[str, ...] | None) -> tuple[SanitizerLog, CommandResult]:
        """A clean log also shows that the sanitizer was watching."""
        try:
            log, watched = self.run(globs)
            if log.faults and (reason := self._why_void(globs)):
                return SanitizerLog((), reason), watched
            if log.outcome != "clean":
                return _with_cut_noted(log, self.tool, self.plain, watched), watched
            problem = _shortfall(self.tool, self.plain, watched) or self._blind_spot()
            return SanitizerLog((), problem), watched
        except (UnavailableError, InputError) as error:
            return SanitizerLog((), str(error)), CommandResult([], None)

    def run(self, globs: tuple[str, ...] | None) -> tuple[SanitizerLog, CommandResult]:
        with self.workspace.shared_folder() as folder:
            if self.tool == AddressSanitizer.name:
                return self._under_asan(globs, folder)
            wrapper, pool_off = (
                self._wrapper(folder),
                self.workspace.flavoured(self.workspace.flavour, POOL_OFF),
            )
            watch = Watch(
                wrapper, _log_limit(folder), bool(self.plain.named("failed") or self.plain.ended)
            )
            watched = run_watched(pool_off, self.test, globs, watch, self.plain)
            return read_sanitizer_log(
                read_text(folder / "log", _MAX_LOG_BYTES, within=folder)
            ), watched

    @property
    def sources(self) -> Sources:
        """Those of the build that has run."""
        is_asan = self.tool == AddressSanitizer.name
        return (self._asan_build[0] if is_asan else self.workspace).sources

    @cached_property
    def _asan_build(self) -> tuple[Workspace, Path]:
        return built_with_asan(self.workspace)

    def _why_void(self, globs: tuple[str, ...] | None) -> str | None:
        if not may_report_written_memory(self.tool, self.workspace.device):
            return None
        quiet = replace(self.workspace, log=RunLog())
        return why_reports_are_void(
            quiet, lambda wrapper: run_watched(quiet, self.test, globs, Watch(wrapper), self.plain)
        )

    def _wrapper(self, folder: Path) -> list[str]:
        device = self.workspace.device
        # racecheck has no limit, or the races in a vendor's kernels could use it up.
        print_limit = 0 if self.tool == "racecheck" else _MOST_RECORDS
        wrapper = tool_command(device, self.tool, folder / "log")
        wrapper += ["--target-processes=all", f"--print-limit={print_limit}"]
        self.workspace.space.show(*program_with_its_kit(wrapper[0]), device.build_harness_kernels())
        return wrapper

    def _under_asan(
        self, globs: tuple[str, ...] | None, folder: Path
    ) -> tuple[SanitizerLog, CommandResult]:
        built, plain, watch = self._asan_build[0], self.plain, Watch(logs=_log_limit(folder))
        watched = run_watched(_logging_to(folder, built), self.test, globs, watch, plain)
        log = _take_asan_reports(folder, built.root)
        failed = plain.named("passed") & watched.named("failed")
        if log.outcome == "clean" and not watched.failure and failed:
            # A test of memory use fails merely because freed blocks are held back.
            lenient = _logging_to(folder, built, _NO_QUARANTINE)
            again = run_watched(lenient, self.test, globs, watch, plain)
            watched = replace(
                watched, tests=watched.tests + [t for t in again.tests if t.name in failed]
            )
            log = _take_asan_reports(folder, built.root)
        return log, watched

    def _blind_spot(self) -> str | None:
        with self.workspace.shared_folder() as folder:
            if self.tool != AddressSanitizer.name:
                program = planted_program(self.workspace.device, self.tool)
                _run_planted(self.workspace, program, self._wrapper(folder))
                is_caught = PLANTED_PREFIX in read_text(
                    folder / "log", _MAX_LOG_BYTES, within=folder
                )
                return None if is_caught else f"{self.tool} did not catch a planted fault"
            built, planted = self._asan_build
            if name := _unsanitized_binary(built.root):
                return f"{name} was built without AddressSanitizer: compile it with g++ or $CXX"
            _run_planted(
                _logging_to(folder, built),
                [sys.executable, "-I", "-c", _READ_PAST_END, str(planted)],
            )
            is_caught = bool(_take_asan_reports(folder, None).faults)
            return None if is_caught else "AddressSanitizer did not catch a planted over-read"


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
    if log.problem or not (watched.ended or (plain.tests and not watched.tests)):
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
    if problem := watched.failure.message if watched.failure else watched.unfinished:
        return f"under {tool}, {problem}"
    if lost := plain.named("passed") - watched.named("passed"):
        return f"under {tool}, {min(lost)} did not pass"
    return None
