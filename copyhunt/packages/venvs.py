"""Virtual environments, and questions to their interpreter and their pip."""

import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from copyhunt.support.masking import redact

# Each of these would send pip's files somewhere else than the build's own environment.
_PIP_DESTINATIONS = ("PIP_PREFIX", "PIP_PYTHON", "PIP_ROOT", "PIP_TARGET")

MAKE_VENV = str(Path(__file__).parent / "scripts/make_venv.py")
_SECONDS = 300


def prepend(env: dict[str, str], name: str, folders: Iterable[str | Path]) -> None:
    if joined := os.pathsep.join(filter(None, [*map(str, folders), env.get(name)])):
        env[name] = joined


def activate(env: dict[str, str], venv: Path) -> None:
    prepend(env, "PATH", [venv / "bin"])
    env["VIRTUAL_ENV"], env["PIP_USER"] = str(venv), "false"
    for name in _PIP_DESTINATIONS:
        env.pop(name, None)


def pip(venv: Path, *command: str, find_links: str | None = None) -> list[str]:
    links = [f"--find-links={find_links}"] if find_links else []
    quiet = ["--disable-pip-version-check", "--no-input"]
    return [str(venv / "bin/python"), "-P", "-m", "pip", *command, *quiet, *links]


def ask(command: Sequence[str], env: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, "", str(error))


def error_line(answer: subprocess.CompletedProcess[str]) -> str:
    return redact(answer.stderr.strip().rpartition("\n")[2]).removeprefix("ERROR: ")[:300]
