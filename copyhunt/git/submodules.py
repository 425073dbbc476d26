"""Finds a repository that has the commit of a submodule."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from copyhunt.git.command import GitError, git, git_query
from copyhunt.git.repository import Repository, UnknownRevisionError
from copyhunt.git.trees import Entry, add_to_index


def source_of_submodule(parent: Repository, checkout: Path, entry: Entry) -> Repository | None:
    """None for one that `git clone --recurse-submodules` would not fill either."""
    name = _names_by_path(checkout).get(entry.path)
    # The user's own copy comes first: it needs no network, and has what is not yet pushed.
    copies = [parent.path / entry.path] if (parent.path / entry.path / ".git").exists() else []
    if name and (kept := parent.git_path(f"modules/{name}")).is_dir():
        copies.append(kept)
    for copy in copies:
        with suppress(GitError):
            if (repository := Repository(str(copy))).lookup(entry.sha):
                return repository
    if name is None or _declared(checkout, "--get", f"submodule.{name}.update") == "none":
        return None
    address = parent.setting(f"submodule.{name}.url") or _address(parent, checkout, name, entry)
    repository = Repository(address)
    try:
        repository.resolve(entry.sha)
    except UnknownRevisionError:
        if not repository.is_mirror:
            raise
        # Most servers also hand out a commit that no branch leads to any more.
        git("fetch", "--quiet", "origin", entry.sha, cwd=repository.path)
    return repository


def submodule_at(parent: Repository, sha: str, path: str, commit: str) -> Repository | None:
    """The same without a checkout, of which git needs only .gitmodules and the one entry."""
    entry = Entry(path, commit, is_submodule=True)
    hashes = git("rev-parse", "--show-object-format", cwd=parent.path)
    with TemporaryDirectory() as name:
        folder = Path(name)
        git("init", "--quiet", "--template=", f"--object-format={hashes}", cwd=folder)
        (folder / ".gitmodules").write_text(parent.read(sha, ".gitmodules") or "", encoding="utf-8")
        add_to_index(entry, folder)
        return source_of_submodule(parent, folder, entry)


def _names_by_path(checkout: Path) -> dict[str, str]:
    listing = _declared(checkout, "--null", "--get-regexp", r"^submodule\..*\.path$") or ""
    names = {}
    for record in filter(None, listing.split("\0")):
        key, _, path = record.partition("\n")
        names[path] = key.removeprefix("submodule.").removesuffix(".path")
    return names


def _declared(checkout: Path, *query: str) -> str | None:
    return git_query("config", "--file", ".gitmodules", *query, cwd=checkout)


def _address(parent: Repository, checkout: Path, name: str, entry: Entry) -> str:
    """Git works out a relative address, starting from where the parent was cloned from."""
    origin = ("-c", f"remote.origin.url={_upstream(parent)}")
    git(*origin, "--literal-pathspecs", "submodule", "init", "--", entry.path, cwd=checkout)
    return git("config", "--get", f"submodule.{name}.url", cwd=checkout)


def _upstream(repository: Repository) -> str:
    remote = repository.remote()
    address = repository.setting(f"remote.{remote}.url") if remote else None
    if address is None:
        return str(repository.path.absolute())
    if address.startswith("."):
        return str((repository.path / address).resolve())
    return address
