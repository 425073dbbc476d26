"""compute-sanitizer on a GPU, one tool a process.

The tool writes a kernel's reports before the program's wait for that kernel returns, so what the
log gained during a case belongs to that case.
"""

import tempfile
import time
from pathlib import Path

from copyhunt.case import Case
from copyhunt.importers.sanitizer_log import fold_records
from copyhunt.importers.sanitizer_text import read_records, tool_errors
from copyhunt.report import Fault
from copyhunt.runners.detectors.base import Sanitizer
from copyhunt.runners.detectors.sanitizer_versions import choose_sanitizer
from copyhunt.runners.probe import Answer, Probe
from copyhunt.runners.protocol import PLANTED_PREFIX, Placement, Request
from copyhunt.runners.workspace import Workspace

# Defaults differ between versions, so everything that matters is spelled out.
_OPTIONS = (
    "--target-processes=application-only",
    "--destroy-on-device-error=kernel",  # keeps the context, so later cases still run
    "--report-api-errors=no",  # libraries provoke and handle these on purpose
    "--print-limit=0",
    "--show-backtrace=device",
    "--strip-paths=no",
)
_TOOL_OPTIONS = {
    "memcheck": ("--padding=4096",),  # or an overrun lands unseen in the next allocation
    "initcheck": ("--check-api-memory-access=no",),  # copying a struct's padding is harmless
}
_MAX_LOG_BYTES_A_CASE = 4 << 20
_REPORT_DELAY_SECONDS = 5


class ComputeSanitizer(Sanitizer):
    def __init__(self, workspace: Workspace, tool: str) -> None:
        installation = choose_sanitizer(workspace.device)
        self.name, self.version = tool, installation.name
        self._folder = tempfile.TemporaryDirectory(prefix="copyhunt-")
        self._log, self._position = Path(self._folder.name) / "log", 0
        wrapper = [installation.path, f"--tool={tool}", f"--log-file={self._log}", *_OPTIONS]
        wrapper += _TOOL_OPTIONS.get(tool, ())
        pool_off = workspace.flavoured(workspace.flavour, {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"})
        probe = Probe(pool_off, sanitizer=tool, wrapper=wrapper, give_up=self._is_flooded)
        super().__init__(workspace, probe)

    def try_placed(self, case: Case, placement: Placement) -> Answer:
        answer = self.probe.ask(Request("call", case, placement))
        is_flooded = self._is_flooded()
        reported, problem = self._read_log()
        if answer.restart or answer.status == "unavailable" or problem or is_flooded:
            self._start_afresh()
        if problem and not reported:
            answer = Answer("unavailable", problem)
        return self._judge(answer, reported)

    def blind_spot(self) -> str | None:
        self.probe.ask(Request("plant", placement="exact"))
        deadline = time.monotonic() + _REPORT_DELAY_SECONDS
        while PLANTED_PREFIX.encode() not in self._unread():
            if time.monotonic() > deadline:
                return self._read_log()[1] or f"{self.name} did not catch a planted fault"
            time.sleep(0.05)
        late, problem = self._read_log()
        return f"{self.name} reported after the last case: {late[0].message}" if late else problem

    def close(self) -> None:
        super().close()
        self._folder.cleanup()

    def _read_log(self) -> tuple[tuple[Fault, ...], str | None]:
        """The subject's faults since the last call, and any complaint of the tool's own."""
        data = self._unread()
        self._position += len(data)
        text = data.decode(errors="replace")
        records = [record for record in read_records(text) if not _is_planted(record)]
        return fold_records(records), tool_errors(text)

    def _unread(self) -> bytes:
        """Whole lines only."""
        if not self._log.exists():
            return b""
        with self._log.open("rb") as log:
            log.seek(self._position)
            data = log.read(_MAX_LOG_BYTES_A_CASE)
        return data[: data.rfind(b"\n") + 1]

    def _is_flooded(self) -> bool:
        size = self._log.stat().st_size if self._log.exists() else 0
        return size - self._position > _MAX_LOG_BYTES_A_CASE

    def _start_afresh(self) -> None:
        self.probe.stop()
        self._log.unlink(missing_ok=True)
        self._position = 0


def _is_planted(record: Fault) -> bool:
    return any(PLANTED_PREFIX in (frame.function or "") for frame in record.stack)
