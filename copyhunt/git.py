"""The few things that copyhunt asks of git."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from copyhunt.errors import InputError
from copyhunt.home import cache_folder
from copyhunt.locks import locked
from copyhunt.text_files import decode

LINE_LENGTH = 2000  # how many ancestors are stored with a revision

_TIMEOUT_SECONDS = 1800
_LAST_SECOND = 253_402_300_799  # of the year 9999
# A hash, branch or tag, then any of ~ and ^. Nothing that git could take for an option or a path.
_REVISION = re.compile(r"[^\s\-^~:?*\[\\\x00-\x1f\x7f][^\s^~:?*\[\\\x00-\x1f\x7f]*(?:[~^]\d*)*")
# Set inside git hooks, where they would point our commands at another repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")


class GitError(InputError):
    pass


@dataclass(frozen=True)
class Commit:
    sha: str
    parent: str | None  # the first
    depth: int  # commits before it along first parents
    title: str
    author: str
    committed_at: datetime


Line = tuple[Commit, ...]


class Repository:
    def __init__(self, address: str) -> None:
        """A folder is used in place. Anything else is mirrored in the cache."""
        if not address or address.startswith("-") or not address.isprintable():
            raise GitError(f"{redact(address)!r} is not a path or URL")
        self.address = address
        self.is_mirror = not os.path.isdir(address)
        self.path = Path(address)
        if self.is_mirror:
            self.path = cache_folder("mirrors") / self.key
            with locked(self.path):
                if not self.path.exists():
                    self._mirror()

    @property
    def key(self) -> str:
        return hashlib.sha256(self.address.encode()).hexdigest()[:16]

    def commit(self, revision: str, *, fetch: bool = True) -> Commit:
        return self.line(self.resolve(revision, fetch=fetch), 1)[0]

    def line(self, sha: str, limit: int = LINE_LENGTH) -> Line:
        """The commit, then its first parents."""
        depth = int(self._git("rev-list", "--count", "--first-parent", sha, "--")) - 1
        return _line(self.path, sha, depth, limit)

    def merge_base(self, one: str, other: str) -> str | None:
        try:
            return self._git("merge-base", one, other)
        except GitError:
            return None

    def count_first_parents(self, old: str, new: str) -> int:
        """The commits on the new one's line that the old one lacks."""
        return int(self._git("rev-list", "--count", "--first-parent", new, f"^{old}", "--"))

    def default_branch(self) -> str:
        """In a folder that someone works in, HEAD is only what they have checked out."""
        usual = () if self.is_mirror else ("main", "master")
        if name := next((name for name in usual if self._lookup(f"refs/heads/{name}")), None):
            return name
        try:
            return self._git("symbolic-ref", "--short", "HEAD")
        except GitError:
            return "HEAD"

    def resolve(self, revision: str, *, fetch: bool = True) -> str:
        check_revision(revision)
        sha = self._lookup(revision)
        if fetch and self.is_mirror and sha != revision:  # a name may have moved; a hash cannot
            with locked(self.path):
                self._git("fetch", "--quiet", "--prune", "origin")
            sha = self._lookup(revision)
        if sha is None:
            raise GitError(f"{revision!r} is not a commit of {redact(self.address)}")
        return sha

    def read(self, sha: str, path: str) -> str | None:
        try:
            return self._git("cat-file", "blob", f"{sha}:{path}")
        except GitError:
            return None

    def check_out(self, sha: str, folder: Path) -> None:
        git("clone", "--quiet", "--shared", "--no-checkout", "--", str(self.path), str(folder))
        git("checkout", "--quiet", "--detach", sha, cwd=folder)
        if (folder / ".gitmodules").exists():
            # Relative submodule addresses start from the origin, which must not be our mirror.
            git("remote", "set-url", "origin", self.address, cwd=folder)
            git("submodule", "update", "--quiet", "--init", "--recursive", cwd=folder)

    def snapshot(self) -> str | None:
        """A commit of the uncommitted work, or None. No branch, index or file is changed."""
        if self._git("rev-parse", "--is-bare-repository") == "true":
            return None
        if not self._git("--no-optional-locks", "status", "--porcelain", "--untracked-files=all"):
            return None
        head = self._lookup("HEAD")
        # A fixed author and date give the same work the same hash, so its build is reused.
        date = f"@{self._git('log', '-1', '--format=%ct', head, '--') if head else 0} +0000"
        with tempfile.TemporaryDirectory() as scratch:
            env = {"GIT_INDEX_FILE": f"{scratch}/index", **identity("copyhunt", date)}
            if head:
                git("read-tree", head, cwd=self.path, env=env)
            git("add", "--all", cwd=self.path, env=env)
            tree = git("write-tree", cwd=self.path, env=env)
            parent = ("-p", head) if head else ()
            arguments = ("--no-gpg-sign", *parent, "-m", "Uncommitted changes", tree)
            return git("commit-tree", *arguments, cwd=self.path, env=env)

    def _lookup(self, revision: str) -> str | None:
        try:
            return self._git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        except GitError:
            return None

    def _mirror(self) -> None:
        draft = self.path.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        git("clone", "--quiet", "--mirror", "--", self.address, str(draft))
        git("config", "gc.pruneExpire", "never", cwd=draft)  # checkouts borrow its objects
        draft.rename(self.path)

    def _git(self, *arguments: str) -> str:
        return git(*arguments, cwd=self.path)


def check_revision(name: str) -> None:
    if len(name) > 300 or ".." in name or not (name.isprintable() and _REVISION.fullmatch(name)):
        raise GitError(f"{name[:80]!r} is not a hash, branch or tag")


@lru_cache(maxsize=8)  # every submit asks again for the branches' tips
def _line(path: Path, sha: str, depth: int, limit: int) -> Line:
    options = ("--first-parent", "--no-show-signature", "-z", "--format=%H%n%P%n%ct%n%an%n%s")
    records = git("log", f"-{limit}", *options, sha, "--", cwd=path).removesuffix("\0").split("\0")
    return tuple(_commit(record, depth - steps) for steps, record in enumerate(records))


def _commit(record: str, depth: int) -> Commit:
    sha, parents, seconds, author, title = [*record.split("\n", 4), "", ""][:5]
    when = datetime.fromtimestamp(min(int(seconds or 0), _LAST_SECOND), UTC)
    return Commit(sha, next(iter(parents.split()), None), depth, title[:500], author[:200], when)


def root_of(folder: Path) -> Path:
    """The top of the repository that holds `folder`."""
    if not folder.is_dir():
        raise GitError(f"{folder} is not a folder")
    if git("rev-parse", "--is-bare-repository", cwd=folder) == "true":
        return Path(git("rev-parse", "--absolute-git-dir", cwd=folder))
    return Path(git("rev-parse", "--show-toplevel", cwd=folder))


def address_of(given: str) -> str:
    """The form in which a repository is stored: a folder's absolute root, or a URL as it is."""
    folder = Path(os.path.expanduser(given))
    return str(root_of(folder)) if given and os.path.isdir(folder) else given


def identity(name: str, date: str) -> dict[str, str]:
    fields = {"NAME": name, "EMAIL": "copyhunt@example.invalid", "DATE": date}
    return {f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in fields.items()}


def redact(text: str) -> str:
    """Removes the credentials from any URL in the text."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def git(*arguments: str, cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    inherited = {k: v for k, v in os.environ.items() if k not in _REPOSITORY_VARIABLES}
    try:
        result = subprocess.run(
            ["git", *arguments],
            cwd=cwd,
            env={**inherited, "GIT_TERMINAL_PROMPT": "0", **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except FileNotFoundError as error:
        raise GitError(f"{error.filename} was not found; `copyhunt doctor` says more") from error
    except subprocess.TimeoutExpired:
        raise GitError(f"git {arguments[0]} took over {_TIMEOUT_SECONDS} s") from None
    if result.returncode:
        raise GitError(redact(decode(result.stderr).strip().removeprefix("fatal: ")))
    return decode(result.stdout).removesuffix("\n")
