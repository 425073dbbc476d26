"""Turns uncommitted work into a commit that no branch points to."""

import tempfile
from dataclasses import replace
from pathlib import Path

from copyhunt.git.command import git, git_query, identity
from copyhunt.git.trees import add_to_index, entries_of


def snapshot(folder: Path) -> str | None:
    options = ("--porcelain", "--untracked-files=all", "--ignore-submodules=none")
    if not git("--no-optional-locks", "status", *options, cwd=folder):
        return None
    head = git_query("rev-parse", "--quiet", "--verify", "HEAD", cwd=folder)
    # A fixed author and date give the same work the same hash, so its build is reused.
    seconds = "0"
    if head:
        seconds = git("log", "-1", "--no-show-signature", "--format=%ct", head, "--", cwd=folder)
    with tempfile.TemporaryDirectory() as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index", **identity("copyhunt", f"@{seconds} +0000")}
        if head:
            git("read-tree", head, cwd=folder, env=env)
        git("add", "--all", cwd=folder, env=env)
        _add_work_in_submodules(folder, env)
        tree = git("write-tree", cwd=folder, env=env)
        parent = ("-p", head) if head else ()
        arguments = ("--no-gpg-sign", *parent, "-m", "Uncommitted changes", tree)
        return git("commit-tree", *arguments, cwd=folder, env=env)


def _add_work_in_submodules(folder: Path, env: dict[str, str]) -> None:
    """`git add` records only the commit that a submodule is at."""
    for entry in entries_of(git("write-tree", cwd=folder, env=env), folder):
        is_checked_out = entry.is_submodule and (folder / entry.path / ".git").exists()
        if is_checked_out and (sha := snapshot(folder / entry.path)):
            add_to_index(replace(entry, sha=sha), folder, env)
