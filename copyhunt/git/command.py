"""Runs git."""

import os
import subprocess
from pathlib import Path

from copyhunt.support.errors import InputError
from copyhunt.support.masking import redact
from copyhunt.support.text_files import decode

_TIMEOUT_SECONDS = 1800
# Set inside git hooks, where they would point our commands at another repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")


class GitError(InputError):
    def __init__(self, message: str, *, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def git(
    *arguments: str, cwd: Path | None = None, env: dict[str, str] | None = None, stdin: str = ""
) -> str:
    return decode(_run(arguments, cwd, env, stdin)).removesuffix("\n")


def git_query(*arguments: str, cwd: Path) -> str | None:
    """For a command that says "there is none" by status 1. Any other failure is raised."""
    try:
        return git(*arguments, cwd=cwd)
    except GitError as error:
        if error.status == 1:
            return None
        raise


def git_records(*arguments: str, cwd: Path, env: dict[str, str] | None = None) -> list[str]:
    """The output of a command that was given -z, with file names exactly as they are on disk."""
    return [os.fsdecode(record) for record in _run(arguments, cwd, env).split(b"\0") if record]


def identity(name: str, date: str) -> dict[str, str]:
    fields = {"NAME": name, "EMAIL": "copyhunt@example.invalid", "DATE": date}
    return {f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in fields.items()}


def _run(
    arguments: tuple[str, ...], cwd: Path | None, env: dict[str, str] | None, stdin: str = ""
) -> bytes:
    inherited = {k: v for k, v in os.environ.items() if k not in _REPOSITORY_VARIABLES}
    try:
        result = subprocess.run(
            ["git", *arguments],
            cwd=cwd,
            env={**inherited, "GIT_TERMINAL_PROMPT": "0", **(env or {})},
            input=os.fsencode(stdin),
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except FileNotFoundError as error:
        raise GitError(f"{error.filename} was not found; `copyhunt doctor` says more") from error
    except subprocess.TimeoutExpired:
        raise GitError(f"git {arguments[0]} took over {_TIMEOUT_SECONDS} s") from None
    if result.returncode:
        message = redact(decode(result.stderr).strip().removeprefix("fatal: "))
        fallback = f"git {arguments[0]} exited with status {result.returncode}"
        raise GitError(message or fallback, status=result.returncode)
    return result.stdout
