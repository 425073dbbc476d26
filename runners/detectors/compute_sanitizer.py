"""compute-sanitizer on a GPU, one tool a process.

A planted fault follows every case. Its report shows that the tool was still watching, and marks
the place in the log where that case's reports end.
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

from copyhunt.case import Case
from copyhunt.importers.sanitizer_log import fold_records
from copyhunt.importers.sanitizer_text import read_text_log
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
_REPORT_DELAY_SECONDS = 20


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
        planted = answer
        if not answer.restart and answer.status != "unavailable":
            planted = self.probe.ask(Request("plant", placement="exact"))
        is_running = not planted.restart and planted.status != "unavailable"
        text, caught = self._read_log(until=planted.reason if is_running else None)
        records, problem = read_text_log(text)
        reported = fold_records([record for record in records if not _is_planted(record)])
        if not caught:
            self._start_afresh()
            answer = replace(answer, restart=True)
            if not reported and not answer.faults:
                said = f": {problem}" if problem and "summary" not in problem else ""
                reason = answer.reason or "a planted fault was not caught"
                answer = replace(answer, status="unavailable", reason=reason + said)
        return self._judge(answer, reported)

    def close(self) -> None:
        super().close()
        self._folder.cleanup()

    def _read_log(self, until: str | None) -> tuple[str, bool]:
        """The whole lines written since the last call, and whether they name `until`."""
        data = b""
        deadline = time.monotonic() + _REPORT_DELAY_SECONDS
        while True:
            if self._log.exists():
                with self._log.open("rb") as log:
                    log.seek(self._position)
                    data = log.read(2 * _MAX_LOG_BYTES_A_CASE)
                data = data[: data.rfind(b"\n") + 1]
            found = until is not None and until.encode() in data
            gave_up = (
                until is None or b"Device not supported" in data or time.monotonic() > deadline
            )
            if found or gave_up or self._is_flooded():
                self._position += len(data)
                return data.decode(errors="replace"), found
            time.sleep(0.001)

    def _is_flooded(self) -> bool:
        size = self._log.stat().st_size if self._log.exists() else 0
        return size - self._position > _MAX_LOG_BYTES_A_CASE

    def _start_afresh(self) -> None:
        self.probe.stop()
        self._log.unlink(missing_ok=True)
        self._position = 0


def _is_planted(record: Fault) -> bool:
    # A record with no frame at all is the first line of a planted one that was read too early.
    return not record.stack or any(PLANTED_PREFIX in (f.function or "") for f in record.stack)
