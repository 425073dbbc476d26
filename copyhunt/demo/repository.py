"""Builds the demo's git repository. The same commits come out each time."""

import shutil
from pathlib import Path

from copyhunt.demo.commits import COMMITS
from copyhunt.git import git, identity
from copyhunt.support.locks import locked

_FIRST_COMMIT_TIME = 1_767_600_000
_DAY = 86_400


def build_repository(folder: Path) -> list[tuple[str, str]]:
    """Returns each commit's hash and title, oldest first."""
    commits, files = [], dict[str, str]()
    with locked(folder):
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "minicopy").mkdir(parents=True)
        git("init", "--quiet", "--template=", cwd=folder)
        git("symbolic-ref", "HEAD", "refs/heads/main", cwd=folder)
        for number, (title, change) in enumerate(COMMITS):
            for name in files:
                (folder / name).unlink()
            change(files)
            for name, text in files.items():
                (folder / name).write_text(text)
            # The user's hooks, signing and line-end settings must not touch these commits.
            env = identity("copyhunt demo", f"@{_FIRST_COMMIT_TIME + number * _DAY} +0000")
            env |= {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
            git("add", "--all", cwd=folder, env=env)
            git("commit", "--quiet", "--message", title, cwd=folder, env=env)
            commits.append((git("rev-parse", "HEAD", cwd=folder), title))
    return commits
