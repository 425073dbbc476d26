"""Makes the commit that a revision would be, with some of another commit's files."""

import tempfile
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path, PurePosixPath

from copyhunt.git.command import git, git_records, identity
from copyhunt.git.repository import Repository
from copyhunt.model.job import Overlay
from copyhunt.support.errors import InputError

MAX_PATHS = 100


def overlay_of(repository: Repository, sha: str, paths: Sequence[str], place: str) -> Overlay:
    """From paths that a user gave. `place` names the commit in an error."""
    if len(paths) > MAX_PATHS:
        raise InputError(f"is over the limit of {MAX_PATHS} paths", "overlay")
    for given in paths:
        path = PurePosixPath(given)
        if path.is_absolute() or ".." in path.parts or not (path.parts and given.isprintable()):
            problem = f"{given[:80]!r} is not a file or folder below the repository's root"
            raise InputError(problem, "overlay")
        if not _entries(repository.path, sha, [str(path)]):
            raise InputError(f"{given[:80]!r} is not in {place}", "overlay")
    return Overlay(sha, tuple(sorted({str(PurePosixPath(given)) for given in paths})))


@lru_cache(maxsize=64)
def with_overlay(folder: Path, sha: str, overlay: Overlay) -> str:
    """No branch points to the new commit. The same inputs give it the same hash."""
    old, new = (_entries(folder, each, overlay.paths) for each in (sha, overlay.revision))
    if old == new:
        return sha
    removals = [f"0 {'0' * len(sha)}\t" + entry.partition("\t")[2] for entry in old]
    seconds = git("log", "-1", "--no-show-signature", "--format=%ct", sha, "--", cwd=folder)
    with tempfile.TemporaryDirectory() as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index", **identity("copyhunt", f"@{seconds} +0000")}
        git("read-tree", sha, cwd=folder, env=env)
        changes = "".join(f"{entry}\0" for entry in (*removals, *new))
        git("update-index", "-z", "--index-info", cwd=folder, env=env, stdin=changes)
        tree = git("write-tree", "--missing-ok", cwd=folder, env=env)
        arguments = ("--no-gpg-sign", "-p", sha, "-m", "Overlay", tree)
        return git("commit-tree", *arguments, cwd=folder, env=env)


def _entries(folder: Path, sha: str, paths: Sequence[str]) -> list[str]:
    return git_records("--literal-pathspecs", "ls-tree", "-r", "-z", sha, "--", *paths, cwd=folder)
