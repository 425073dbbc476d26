"""Lists what a commit holds."""

from dataclasses import dataclass
from pathlib import Path

from copyhunt.git.command import git, git_records

SUBMODULE_MODE = "160000"


@dataclass(frozen=True)
class Entry:
    path: str
    sha: str
    is_submodule: bool


def entries_of(tree: str, repository: Path) -> list[Entry]:
    entries = []
    for record in git_records("ls-tree", "-r", "-z", tree, cwd=repository):
        details, path = record.split("\t", 1)
        _, kind, sha = details.split()
        entries.append(Entry(path, sha, is_submodule=kind == "commit"))
    return entries


def add_to_index(submodule: Entry, folder: Path, env: dict[str, str] | None = None) -> None:
    details = f"{SUBMODULE_MODE},{submodule.sha},{submodule.path}"
    git("update-index", "--add", "--cacheinfo", details, cwd=folder, env=env)
