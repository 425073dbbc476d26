"""A child process that cannot take the runner down, and leaves nothing behind."""

import os
import secrets
import select
import signal
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from copyhunt.runners.machine.cgroup import oom_kills
from copyhunt.runners.machine.supervisor import Supervisor
from copyhunt.runners.machine.supervisor_server import DYING_SECONDS

Overrun = Literal["time", "memory", "output", "files"]

MAX_OUTPUT_BYTES = 64 << 20  # between two calls of take_output
_KEPT_BYTES = 64 << 10
_TICK_SECONDS = 0.1
_FILE_TICK_SECONDS = 0.01  # a flood writes a gigabyte a second
# By this we find a command's processes again if their supervisor has been killed.
_MARK_VARIABLE = "COPYHUNT_CHILD"


class CancelledError(Exception):
    """The run was told to stop."""


@dataclass(frozen=True)
class Ending:
    code: int | None
    overrun: Overrun | None
    trouble: str | None  # None if all went well
    output: str  # its end
    whole_output: str = ""
    silent_seconds: float = 0  # since it last printed anything


@dataclass(frozen=True)
class FolderLimit:
    """How much a command may write to a folder that we gave it."""

    folder: Path
    max_bytes: int
    contents: str  # for the message
    glob: str = "*"  # the files that count

    def is_broken(self) -> bool:
        total = 0
        with suppress(OSError):  # the command may delete them
            for path in self.folder.glob(self.glob):
                total += path.stat().st_size
        return total > self.max_bytes


class Process:
    def __init__(
        self,
        command: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        memory_bytes: int,
        cancelled: threading.Event,
        folder_limits: Sequence[FolderLimit] = (),
    ) -> None:
        self._folder_limits = folder_limits
        self._broken_limit: FolderLimit | None = None
        self._memory_bytes = memory_bytes
        self._cancelled = cancelled
        self._mark = secrets.token_hex(8)
        self._chunks: list[bytes] = []
        self._written, self._printed_at = 0, time.monotonic()
        self._oom_kills = oom_kills()
        # Whether the kernel killed a process of ours for memory, up to the end of the last wait.
        self.saw_oom_kill = False
        reading, writing = os.pipe()
        self._stdout = open(reading, "rb", buffering=0)  # noqa: SIM115
        try:
            marked = {**env, _MARK_VARIABLE: self._mark}
            self._supervisor = Supervisor(command, cwd, marked, writing)
        finally:
            os.close(writing)
        self._is_reading = True
        os.set_blocking(reading, False)

    @property
    def exit_code(self) -> int | None:
        return self._supervisor.exit_code()

    def wait(
        self, seconds: float, until: Callable[[], bool] = bool, wake_on: int | None = None
    ) -> Overrun | None:
        """Returns None once `until()` holds or the process has ended, else the limit it broke."""
        overrun = self._wait(seconds, until, wake_on)
        before, self._oom_kills = self._oom_kills, oom_kills()
        self.saw_oom_kill = self._oom_kills > before
        return overrun

    def finish(self, seconds: float) -> Ending:
        """Waits for its end or for a limit, and then kills whatever is left of it."""
        try:
            overrun = self.wait(seconds)
            silence, whole = time.monotonic() - self._printed_at, _as_text(b"".join(self._chunks))
            code, output = self.exit_code, self.take_output()
        finally:
            self.kill()
        trouble = (
            self.describe(overrun, seconds) if overrun else describe_exit(code) if code else None
        )
        return Ending(code, overrun, trouble, output, whole, silence)

    def describe(self, overrun: Overrun, seconds: float) -> str:
        if limit := self._broken_limit:
            return f"wrote more than {limit.max_bytes >> 20} MiB of {limit.contents}"
        return {
            "time": f"did not finish in {seconds:.0f} s",
            "memory": f"used more than {self._memory_bytes / 2**30:.1f} GiB of memory",
            "output": f"printed more than {MAX_OUTPUT_BYTES >> 20} MiB",
        }[overrun]

    def take_output(self) -> str:
        """The end of what it printed since the last call."""
        output, self._chunks, self._written = b"".join(self._chunks), [], 0
        return _as_text(output[-_KEPT_BYTES:])

    def kill(self) -> None:
        """Returns once they have let go of the GPU, which the next process may need to itself."""
        self._supervisor.kill_descendants()
        self._stdout.close()
        strays = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.environ().get(_MARK_VARIABLE) == self._mark:
                    process.kill()
                    strays.append(process)
        deadline = time.monotonic() + DYING_SECONDS
        while any(map(_is_alive, strays)) and time.monotonic() < deadline:
            time.sleep(0.005)

    def _wait(
        self, seconds: float, until: Callable[[], bool], wake_on: int | None
    ) -> Overrun | None:
        start = checked = time.monotonic()
        while True:
            finished = self.exit_code is not None or until()
            self._drain()
            for limit in self._folder_limits:
                if limit.is_broken():
                    self._broken_limit = limit
                    return "files"
            if finished:
                return None
            if self._cancelled.is_set():
                raise CancelledError
            if self._written > MAX_OUTPUT_BYTES:
                return "output"
            if (now := time.monotonic()) - checked >= _TICK_SECONDS:
                checked = now
                if self._is_over_memory():
                    return "memory"
            if now - start > seconds:
                return "time"
            poll = select.poll()
            poll.register(self._supervisor, select.POLLIN)
            for descriptor in (wake_on, self._stdout.fileno() if self._is_reading else None):
                if descriptor is not None:
                    poll.register(descriptor, select.POLLIN)
            poll.poll(1000 * (_FILE_TICK_SECONDS if self._folder_limits else _TICK_SECONDS))

    def _drain(self) -> None:
        for _ in range(64):  # bounded, so that a flood cannot keep us from checking the limits
            try:
                chunk = os.read(self._stdout.fileno(), 1 << 16)
            except BlockingIOError:
                return
            if not chunk:
                self._is_reading = False
                return
            self._written += len(chunk)
            self._chunks.append(chunk)
            self._printed_at = time.monotonic()

    def _is_over_memory(self) -> bool:
        """The resident size is quick to read, but counts a page again for each fork that has it."""
        processes = self._supervisor.descendants()

        def total(size_of: Callable[[psutil.Process], int]) -> int:
            sizes = []
            for process in processes:
                with suppress(psutil.Error):
                    sizes.append(size_of(process))
            return sum(sizes)

        if total(lambda process: process.memory_info().rss) <= self._memory_bytes:
            return False
        return total(_share_of_memory) > self._memory_bytes


def _as_text(output: bytes) -> str:
    return output.decode(errors="replace").replace("\0", "")


def _share_of_memory(process: psutil.Process) -> int:
    with suppress(psutil.AccessDenied):
        return int(process.memory_full_info().pss)
    return process.memory_info().rss


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    with suppress(ValueError):
        return f"was killed by {signal.Signals(-code).name}"
    return f"was killed by signal {-code}"
