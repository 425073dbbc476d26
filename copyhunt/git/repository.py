"""A repository's names and history, in a folder or in our mirror of a URL."""

import hashlib
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from copyhunt.git.command import GitError, git, git_query
from copyhunt.git.commits import LINE_LENGTH, Commit, Line, read_line
from copyhunt.git.snapshot import snapshot
from copyhunt.home import cache_folder
from copyhunt.support.locks import locked
from copyhunt.support.masking import redact

# A hash, branch or tag, then any of ~ and ^. Nothing that git could take for an option or a path.
_REVISION = re.compile(r"[^\s\-^~:?*\[\\\x00-\x1f\x7f][^\s^~:?*\[\\\x00-\x1f\x7f]*(?:[~^]\d*)*")
_FULL_HASH = re.compile("[0-9a-f]{40,64}")
_USUAL_BRANCHES = ("main", "master")


class UnknownRevisionError(GitError):
    """Git could read the repository, which has no such commit."""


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
        return key_of(self.address)

    @property
    def is_shallow(self) -> bool:
        return self._git("rev-parse", "--is-shallow-repository") == "true"

    def commit(self, revision: str, *, fetch: bool = True) -> Commit:
        return self.line(self.resolve(revision, fetch=fetch), 1)[0]

    def line(self, sha: str, limit: int = LINE_LENGTH) -> Line:
        """The commit, then its first parents."""
        depth = int(self._git("rev-list", "--count", "--first-parent", sha, "--")) - 1
        return read_line(self.path, sha, depth, limit)

    def merge_base(self, one: str, other: str) -> str | None:
        return git_query("merge-base", one, other, cwd=self.path)

    def count_first_parents(self, old: str, new: str) -> int:
        """The commits on the new one's line that the old one lacks."""
        return int(self._git("rev-list", "--count", "--first-parent", new, f"^{old}", "--"))

    def lacks_parents_of(self, sha: str) -> bool:
        """Whether a shallow clone ends here, so that the commit only looks like the first."""
        header = self._git("cat-file", "commit", sha).partition("\n\n")[0]
        return "\nparent " in header and not self.lookup(f"{sha}^")

    def with_history_hint(self, problem: str) -> str:
        """Adds how to fetch the history, if the problem may come from a shallow clone."""
        if not self.is_shallow:
            return problem
        if self.is_mirror:
            return f"{problem}; that repository is shallow, so run `git fetch --unshallow` there"
        # A shallow clone also follows only one branch, unless it was told otherwise.
        remote = self.remote() or "origin"
        command = f"git fetch --unshallow {remote} '+refs/heads/*:refs/remotes/{remote}/*'"
        return f"{problem}; this clone is shallow, so fetch the rest with `{command}`"

    def default_branch(self) -> str:
        """In a folder that someone works in, HEAD is only what they have checked out."""
        head = git_query("symbolic-ref", "--quiet", "HEAD", cwd=self.path) or "HEAD"
        current = head.removeprefix("refs/heads/")
        names = (current, *_USUAL_BRANCHES) if self.is_mirror else _USUAL_BRANCHES
        return next((name for name in names if self.lookup(f"refs/heads/{name}")), current)

    def branch_at(self, sha: str, preferred: str) -> str | None:
        """A branch or pull request whose tip is that commit."""
        kinds = ("refs/heads", "refs/pull/*/head", "refs/merge-requests/*/head")
        listing = self._git("for-each-ref", f"--points-at={sha}", "--format=%(refname)", *kinds)
        names = [name.removeprefix("refs/heads/") for name in listing.splitlines()]
        return preferred if preferred in names else next(iter(names), None)

    def unmerged_commits(self, watched: Sequence[str]) -> set[str]:
        """Those of any branch or tag that these commits lack."""
        listing = self._git("rev-list", "--branches", "--tags", "--not", *watched, "--")
        return set(listing.split())

    def remote(self) -> str | None:
        """The one that the current branch follows, else origin, else any."""
        remotes, followed = self._git("remote").splitlines(), None
        if branch := self._git("branch", "--show-current"):
            followed = self.setting(f"branch.{branch}.remote")
        return next((name for name in (followed, "origin", *remotes) if name in remotes), None)

    def setting(self, name: str) -> str | None:
        return git_query("config", "--get", name, cwd=self.path)

    def git_path(self, name: str) -> Path:
        """Of a file in .git, which in a linked worktree or a submodule is elsewhere."""
        return (self.path / self._git("rev-parse", "--git-path", name)).absolute()

    def resolve(self, revision: str, *, fetch: bool = True, watched: Sequence[str] = ()) -> str:
        """A watched branch, or with none the default one, wins over a tag of its name."""
        check_revision(revision)
        sha = self._find(revision, watched)
        if fetch and self.is_mirror and sha != revision:  # a name may have moved; a hash cannot
            self.fetch()
            sha = self._find(revision, watched)
        if sha is None:
            problem = f"{revision!r} is not a commit of {redact(self.address)}"
            raise UnknownRevisionError(self.with_history_hint(problem))
        return sha

    def lookup(self, revision: str) -> str | None:
        """By git's own rules, among the commits that are here."""
        arguments = ("--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        return git_query("rev-parse", *arguments, cwd=self.path)

    def fetch(self) -> None:
        """Brings a mirror up to date. A folder is its owner's to update."""
        if not self.is_mirror:
            return
        with locked(self.path):
            depth = ["--unshallow"] if self.is_shallow else []
            self._git("fetch", "--quiet", "--prune", *depth, "origin")
            # A fetch leaves HEAD on the old default branch, even one that it has just pruned.
            listing = self._git("ls-remote", "--symref", "origin", "HEAD")
            if head := re.search(r"^ref: (refs/heads/\S+)\tHEAD$", listing, re.MULTILINE):
                self._git("symbolic-ref", "HEAD", head[1])

    def read(self, sha: str, path: str) -> str | None:
        """None only if the commit has no such file: a partial clone can fail to fetch it."""
        try:
            if self._git("ls-tree", sha, "--", path).split()[1:2] != ["blob"]:
                return None
            return self._git("cat-file", "blob", f"{sha}:{path}")
        except GitError as error:
            raise GitError(f"git cannot read {path} of {sha[:10]}: {error}") from error

    def snapshot(self) -> str | None:
        """A commit of the uncommitted work, or None. No branch, index or file is changed."""
        if self._git("rev-parse", "--is-bare-repository") == "true":
            return None
        return snapshot(self.path)

    def _find(self, revision: str, watched: Sequence[str]) -> str | None:
        name = re.split("[~^]", revision)[0]
        is_tag = not _FULL_HASH.fullmatch(name) and self.lookup(f"refs/tags/{name}")
        if is_tag and name in (watched or [self.default_branch()]):
            for prefix in ("refs/heads/", "refs/remotes/"):
                if self.lookup(prefix + name):
                    return self.lookup(prefix + revision)
        return self.lookup(revision)

    def _mirror(self) -> None:
        draft = self.path.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        git("clone", "--quiet", "--mirror", "--", self.address, str(draft))
        git("config", "gc.pruneExpire", "never", cwd=draft)  # checkouts borrow its objects
        draft.rename(self.path)

    def _git(self, *arguments: str) -> str:
        return git(*arguments, cwd=self.path)


def key_of(address: str) -> str:
    """What a repository's folders in the cache are named by."""
    return hashlib.sha256(address.encode()).hexdigest()[:16]


def check_revision(name: str) -> None:
    if len(name) > 300 or ".." in name or not (name.isprintable() and _REVISION.fullmatch(name)):
        raise GitError(f"{name[:80]!r} is not a hash, branch or tag")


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
