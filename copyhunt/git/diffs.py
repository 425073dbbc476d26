"""A commit's changes, cut to a size that a page can show."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from copyhunt.git import GitError, Repository, git

MAX_FILES, MAX_LINES, MAX_LINE_LENGTH = 50, 1500, 400

# A repository's own configuration could otherwise run a program, or change the format.
_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--submodule=short")


@dataclass(frozen=True)
class FileDiff:
    path: str
    added: int
    removed: int
    lines: list[tuple[int | None, str]] | None  # None if it is binary, or past the limits


def diff_of(repository: Repository, sha: str) -> list[FileDiff]:
    """Against the first parent."""
    if repository.lacks_parents_of(sha):  # git would show every file as new
        raise GitError(repository.with_history_hint(f"the parent of {sha[:10]} is missing"))
    command = ("log", "-1", "--format=", "-m", "--first-parent", "--no-show-signature", sha)
    return _read_diff(repository, command)


def diff_between(repository: Repository, old: str, new: str) -> list[FileDiff]:
    return _read_diff(repository, ("diff", old, new))


def _read_diff(repository: Repository, command: tuple[str, ...]) -> list[FileDiff]:
    def show(*arguments: str) -> str:
        return git("--literal-pathspecs", *command, *_PLAIN, *arguments, cwd=repository.path)

    files, room = [], MAX_LINES
    for number, record in enumerate(filter(None, show("--numstat", "-z", "--").split("\0"))):
        *counts, path = record.split("\t", 2)
        added, removed = (int(count) if count.isdigit() else 0 for count in counts)
        lines = None
        if number < MAX_FILES and 0 < added + removed <= room:
            room -= added + removed
            _, mark, hunks = show("--patch", "--", path).partition("\n@@")
            lines = list(_numbered((mark + hunks).split("\n")[1:]))
        files.append(FileDiff(path, added, removed, lines))
    return files


def _numbered(lines: list[str]) -> Iterator[tuple[int | None, str]]:
    """With the number that each has after the commit, if it is there."""
    number = 0
    for line in lines:
        if hunk := re.match(r"@@ \S+ \+(\d+)", line):
            number = int(hunk[1]) - 1
        is_there = line.startswith((" ", "+"))
        number += is_there
        yield number if is_there else None, line[:MAX_LINE_LENGTH].removesuffix("\r")
