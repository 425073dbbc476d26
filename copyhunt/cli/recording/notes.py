"""Runs a command under the recorder, and reads what that noted."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from copyhunt.config.recorded_calls import RecordedCall
from copyhunt.packages.venvs import prepend
from copyhunt.runners.child.protocol import Library
from copyhunt.runners.workspace.scripts import recorder
from copyhunt.support.errors import InputError
from copyhunt.support.plain import from_plain


@dataclass(frozen=True)
class Place:
    """Where a call was made."""

    library: Library
    on_gpu: bool
    python: str
    path: tuple[str, ...]


@dataclass(frozen=True)
class Note:
    name: str
    entry: str
    imports: tuple[str, ...] = ()
    place: Place | None = None
    call: RecordedCall | None = None
    is_degenerate: bool = False
    problem: str | None = None  # why a call could not be noted


@dataclass
class Notes:
    status: int  # of the command
    notes: list[Note] = field(default_factory=list)
    saw_import: bool = False


def watch(command: list[str], modules: list[str]) -> Notes:
    """The command's output goes to standard error, since ours may have to be JSON."""
    with tempfile.TemporaryDirectory(prefix="copyhunt-recording-") as folder:
        env = os.environ | {
            "COPYHUNT_RECORDING": json.dumps({"modules": modules, "folder": folder})
        }
        prepend(env, "PYTHONPATH", recorder.__path__)
        is_for_a_shell = len(command) == 1 and not os.path.exists(command[0])
        try:
            ran = subprocess.run(
                ["/bin/sh", "-c", *command] if is_for_a_shell else command,
                env=env,
                stdout=sys.stderr,
            )
        except OSError as error:
            raise InputError(f"cannot start {command[0]}: {error.strerror}", "command") from error
        found = Notes(ran.returncode)
        for file in Path(folder).iterdir():
            for line in file.read_text().splitlines():
                with suppress(ValueError, InputError):  # cut short by a crash
                    found.saw_import = True
                    if "imported" not in (note := json.loads(line)):
                        found.notes.append(from_plain(Note, note))
    return found
