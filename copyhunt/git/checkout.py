"""Makes a private, complete checkout of one commit."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from copyhunt.git.command import GitError, git
from copyhunt.git.large_files import WITHOUT_LFS, fill_large_files
from copyhunt.git.repository import Repository
from copyhunt.git.submodules import source_of_submodule
from copyhunt.git.trees import Entry, add_to_index, entries_of
from copyhunt.support.masking import redact


def check_out(
    source: Repository, sha: str, folder: Path, pins: Mapping[str, str] | None = None
) -> list[Path]:
    """Raises GitError unless every file is there, those of submodules and Git LFS too.

    `pins` gives other commits for submodules, by their paths. Returns the folders of objects that
    the checkout borrows.
    """
    _fetch_missing_objects(source, sha)
    _borrow_objects(source, folder)
    without_hooks = ("-c", f"core.hooksPath={os.devnull}")
    options = ("--quiet", "--detach", "--no-recurse-submodules")
    git(*without_hooks, *WITHOUT_LFS, "checkout", *options, sha, cwd=folder)
    entries = entries_of(sha, folder)
    # Git can exit with 0 from a checkout in which it could not read some of the files.
    if absent := [entry.path for entry in entries if not os.path.lexists(folder / entry.path)]:
        raise GitError(f"git could not read {len(absent)} of the files, such as {absent[0]!r}")
    fill_large_files(source, sha, folder)
    unused, borrowed = dict(pins or {}), _object_folders(source.git_path("objects"))
    for entry in (entry for entry in entries if entry.is_submodule):
        try:
            borrowed += _fill_submodule(source, folder, entry, unused)
        except GitError as error:
            raise GitError(f"submodule {entry.path!r}: {error}") from error
    if unused:  # or the revision's own commit would be tested under another's name
        raise GitError(f"{min(unused)!r} is not a submodule that is checked out")
    # A submodule's address may have been given the password of the project's.
    config = folder / ".git/config"
    config.write_bytes(os.fsencode(redact(os.fsdecode(config.read_bytes()))))
    return borrowed


def _object_folders(objects: Path) -> list[Path]:
    """A clone may borrow its objects in turn."""
    alternates = objects / "info/alternates"
    lines = os.fsdecode(alternates.read_bytes()).splitlines() if alternates.exists() else []
    others = (objects / line for line in lines if line and not line.startswith("#"))
    return [objects, *(folder for other in others for folder in _object_folders(other))]


def _fill_submodule(
    source: Repository, folder: Path, entry: Entry, pins: dict[str, str]
) -> list[Path]:
    """Takes the pins that it uses out of `pins`."""
    entry = replace(entry, sha=pins.get(entry.path, entry.sha))
    if (submodule := source_of_submodule(source, folder, entry)) is None:
        return []
    if pins.pop(entry.path, None):  # a build's `git submodule update` goes by the index
        add_to_index(entry, folder)
    prefix = f"{entry.path}/"
    inner = {
        path.removeprefix(prefix): pins.pop(path) for path in list(pins) if path.startswith(prefix)
    }
    return check_out(submodule, entry.sha, folder / entry.path, inner)


def _fetch_missing_objects(source: Repository, sha: str) -> None:
    """A partial clone does this itself, as only it has the remote and its credentials."""
    options = ("--objects", "--no-object-names", "--no-walk", "--missing=print")
    if "?" not in git("rev-list", *options, sha, "--", cwd=source.path):
        return
    # A diff against nothing reads every file, and git fetches what a diff lacks in one request.
    nothing = git("hash-object", "-t", "tree", "--stdin", cwd=source.path)
    try:
        git("diff-tree", "-r", "--shortstat", nothing, sha, "--", cwd=source.path)
    except GitError as error:
        raise GitError(f"the clone lacks files, and git could not fetch them: {error}") from error


def _borrow_objects(source: Repository, folder: Path) -> None:
    """What `git clone --shared` does, except that it copies from a shallow clone.

    That copy has only what local branches lead to: no uncommitted work, and no origin/main.
    """
    hashes = git("rev-parse", "--show-object-format", cwd=source.path)
    git("init", "--quiet", "--template=", f"--object-format={hashes}", "--", str(folder))
    alternates = folder / ".git/objects/info/alternates"
    alternates.write_bytes(os.fsencode(source.git_path("objects")) + b"\n")
    if source.is_shallow:
        shutil.copyfile(source.git_path("shallow"), folder / ".git/shallow")
    git("remote", "add", "origin", str(source.path.absolute()), cwd=folder)
    # A build may take its version from `git describe`, or look at origin/main.
    updates = []
    for old, new in (("refs/tags", "refs/tags"), ("refs/heads", "refs/remotes/origin")):
        form = f"--format=create {new}/%(refname:lstrip=2) %(objectname)"
        updates += git("for-each-ref", form, old, cwd=source.path).splitlines()
    git("update-ref", "--stdin", cwd=folder, stdin="".join(f"{line}\n" for line in updates))
