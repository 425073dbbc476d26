"""What a commit brought in: files, the commits of a merged branch, and those of submodules."""

from dataclasses import dataclass

from copyhunt.git.command import GitError, git
from copyhunt.git.commits import LINE_LENGTH, Commit
from copyhunt.git.repository import Repository
from copyhunt.git.trees import SUBMODULE_MODE


@dataclass(frozen=True)
class ChangedPath:
    path: str
    old: str
    new: str
    is_bump: bool  # it is a submodule on both sides


def parents_of(repository: Repository, sha: str) -> list[str]:
    return git("rev-parse", f"{sha}^@", cwd=repository.path).split()


def changed_paths(repository: Repository, old: str, new: str) -> list[ChangedPath]:
    options = ("-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none")
    records = git("diff-tree", *options, old, new, "--", cwd=repository.path).split("\0")[:-1]
    changes = []
    for details, path in zip(records[::2], records[1::2], strict=True):
        old_mode, new_mode, before, after, _ = details.removeprefix(":").split()
        changes.append(ChangedPath(path, before, after, old_mode == new_mode == SUBMODULE_MODE))
    return changes


def line_from_fork(repository: Repository, old: str, new: str) -> list[Commit]:
    """The merge base of the two, and the commits that lead from it to `new`.

    Where a branch has merged `old`'s side in, the line leaves its first parents at that merge. So
    `old` has none of the commits after the base, nor any that they in turn have merged.
    """
    fork = repository.merge_base(old, new)
    if fork is None:
        problem = f"{old[:10]} and {new[:10]} have no history in common"
        raise GitError(repository.with_history_hint(problem))
    listing = git("rev-list", "--ancestry-path", "--parents", new, f"^{fork}", cwd=repository.path)
    parents = {sha: others for sha, *others in map(str.split, listing.splitlines())}
    stretches = [[new]]  # each follows first parents
    while (sha := stretches[-1][-1]) != fork:
        parent = next(each for each in parents[sha] if each in parents or each == fork)
        if parent != parents[sha][0]:
            stretches.append([])
        stretches[-1].append(parent)
    if sum(map(len, stretches)) > LINE_LENGTH:
        raise GitError(f"it brought in more than {LINE_LENGTH:,} commits")
    return [commit for each in stretches for commit in repository.line(each[0], len(each))][::-1]


def log_between(repository: Repository, old: str, new: str, limit: int) -> list[tuple[str, ...]]:
    """For each commit that one of them lacks: `>` if it is new or `<`, hash, author and title."""
    options = ("--left-right", "--topo-order", "--no-show-signature", "--format=%m%n%H%n%an%n%s")
    listing = git("log", "-z", f"-{limit}", *options, f"{old}...{new}", "--", cwd=repository.path)
    return [tuple(record.split("\n", 3)) for record in listing.split("\0") if record]
