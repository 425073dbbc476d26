"""Has chosen calls made again with similar values, in the interpreter that first made them."""

import json
import pickle
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from copyhunt.cli.recording.notes import Place
from copyhunt.config.declaration import Declaration
from copyhunt.runners.child.try_recorded import Request, Tried
from copyhunt.runners.machine.cgroup import usable_cpus
from copyhunt.runners.machine.process import describe_exit
from copyhunt.runners.workspace.subject_process import child_command, last_line
from copyhunt.support.plain import from_plain

_MOST_PROCESSES, _CALLS_A_PROCESS = 8, 16
_START_SECONDS, _SECONDS_A_CALL = 120, 20


def try_calls(operators: list[Declaration], place: Place) -> list[Tried]:
    """Each operator has one call."""
    count = min(_MOST_PROCESSES, usable_cpus(), len(operators) // _CALLS_A_PROCESS + 1)
    length = -(-len(operators) // count)
    shares = [operators[start : start + length] for start in range(0, len(operators), length)]
    with ThreadPoolExecutor(count) as pool:
        return [
            tried for share in pool.map(partial(_try_in_turn, place), shares) for tried in share
        ]


def _try_in_turn(place: Place, operators: list[Declaration]) -> list[Tried]:
    answers: list[Tried] = []
    while pending := operators[len(answers) :]:
        with tempfile.TemporaryDirectory() as folder:
            channel = Path(folder, "request")
            channel.write_bytes(
                pickle.dumps(Request(pending, place.library, place.on_gpu, list(place.path)), 4)
            )
            problem = _run(place, channel, len(pending))
            with suppress(FileNotFoundError):
                lines = channel.with_suffix(".answers").read_text().splitlines()
                answers += [from_plain(Tried, json.loads(line)) for line in lines]
        if problem and len(answers) < len(operators):
            answers.append(Tried(problem=problem))
    return answers


def _run(place: Place, channel: Path, count: int) -> str | None:
    """Why it stopped, unless that was of its own accord."""
    command = [*child_command(place.python), "try_recorded", str(channel)]
    try:
        ran = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_START_SECONDS + _SECONDS_A_CALL * count,
        )
    except subprocess.TimeoutExpired:
        return "with similar values it hangs"
    if ran.returncode == 0 and channel.with_suffix(".answers").exists():
        return None
    how = last_line(ran.stderr) or describe_exit(ran.returncode)
    return f"with similar values it ends its process: {how}"
