"""Runs one command in a checkout, within the project's limits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from copyhunt.analysis.fingerprints import fingerprint
from copyhunt.importers.formats import MAX_FILE_BYTES
from copyhunt.model.report import Finding, Kind
from copyhunt.reporting.imported import failure_of_case
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.machine.process import Ending, FolderLimit
from copyhunt.runners.workspace.workspace import Workspace

OUTPUT = "{output}"  # in a command, the file that it writes its results to


@dataclass(frozen=True)
class Failure:
    kind: Kind
    message: str
    output: str = ""

    def as_finding(self, case: str, detector: str) -> Finding:
        finding = failure_of_case(case, detector, self.message, self.output[-20_000:])
        return replace(finding, kind=self.kind, fingerprint=fingerprint(detector, case, self.kind))


def results_limit(folder: Path) -> FolderLimit:
    return FolderLimit(folder, MAX_FILE_BYTES, "results")


def run_command(
    workspace: Workspace,
    command: str,
    wrapper: Sequence[str] = (),
    folder_limits: Sequence[FolderLimit] = (),
) -> Failure | None:
    """Raises UnavailableError if it was still at work when its time ran out."""
    seconds = workspace.config.limits.check_seconds
    ending = workspace.run_shell(command, seconds, wrapper, folder_limits)
    if reason := why_only_slow(ending, seconds):
        raise UnavailableError(reason)
    return failure_in(ending)


def why_only_slow(ending: Ending, seconds: float) -> str | None:
    """A command that has been silent for half of its time is taken to hang."""
    if ending.overrun == "time" and ending.silent_seconds < seconds / 2:
        return f"it was still at work after {seconds:g} s: raise `check_seconds` under [limits]"
    return None


def failure_in(ending: Ending) -> Failure | None:
    if ending.trouble is None:
        return None
    if ending.overrun == "time":
        return Failure(
            "timeout", f"the command {ending.trouble} (limits.check_seconds)", ending.output
        )
    # A shell reports a child's signal as 128 plus its number.
    has_crashed = ending.overrun or not 0 <= (ending.code or 0) <= 128
    return Failure(
        "crash" if has_crashed else "error", f"the command {ending.trouble}", ending.output
    )
