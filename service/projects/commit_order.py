"""Asks git where a revision stands. That may fetch, so it is done before a write transaction."""

from contextlib import suppress
from dataclasses import dataclass, replace

from sqlalchemy import delete
from sqlalchemy.orm import Session

from copyhunt.config.file import FILE_NAME, Config, parse_config
from copyhunt.git import Commit, GitError, Line, Repository, UnknownRevisionError
from copyhunt.service.projects.revisions import store_line
from copyhunt.service.store.models import Branch, Project, Revision, RevisionKind
from copyhunt.support.errors import InputError

MAX_HUNT_COMMITS = 10_000


@dataclass(frozen=True)
class Placement:
    line: Line
    tips: dict[str, Line]  # of the watched branches that exist
    config: Config | None
    base: Line | None = None
    is_watched: bool = False  # a watched branch has all that would be run

    def store(self, session: Session, project: Project, kind: RevisionKind = "commit") -> Revision:
        gone = Branch.name.not_in(self.tips)
        session.execute(delete(Branch).where(Branch.project_id == project.id, gone))
        for name, line in self.tips.items():
            branch = session.get(Branch, (project.id, name))
            newest = (line[0].sha, line[0].depth)
            if branch is None or (branch.tip.name, branch.tip.depth) != newest:
                tip = store_line(session, project, line)
                session.merge(Branch(project_id=project.id, name=name, tip_id=tip.id))
        if self.base:
            store_line(session, project, self.base)
        return store_line(session, project, self.line, kind)


def repository_of(project: Project) -> Repository:
    if project.repository is None:
        raise InputError("a built-in subject is run with `copyhunt run --subject`", "project")
    try:
        return Repository(project.repository)
    except GitError as error:
        raise InputError(error.message, "project") from error


def watched_branches(project: Project, repository: Repository) -> list[str]:
    if not project.watched:
        repository.fetch()  # the default branch may have been renamed
    return _watched(project, repository)


def place(
    project: Project, name: str, base: str | None = None, *, always_compare: bool = False
) -> Placement:
    """A revision off the watched branches gets its merge base with the main one as its base."""
    repository = repository_of(project)
    line, tips = repository.line(_resolve(project, repository, name, "revision")), {}
    for branch in _watched(project, repository):
        with suppress(UnknownRevisionError):
            tip = repository.resolve(branch, fetch=False, watched=project.watched)
            tips[branch] = repository.line(tip)
    sha, fork = line[0].sha, None
    if base is not None:
        fork = repository.merge_base(sha, _resolve(project, repository, base, "base"))
        if fork is None:
            problem = "has no history in common with the revision"
            raise InputError(repository.with_history_hint(problem), "base")
    elif tips and not _is_on_a_line(sha, tips):
        fork = repository.merge_base(sha, next(iter(tips.values()))[0].sha)
        if fork is None and always_compare and repository.is_shallow:
            problem = f"has no history in common with {next(iter(tips))}"
            raise InputError(repository.with_history_hint(problem), "revision")
    if fork in (sha, None):
        fork = _parent(repository, line[0]) if always_compare or base is not None else None
    config, is_watched = None, _is_on_watched_branch(repository, sha, tips)
    with suppress(InputError):  # the run will report it as a failed build
        config = parse_config(repository.read(sha, FILE_NAME) or project.config or "")
    return Placement(line, tips, config, repository.line(fork) if fork else None, is_watched)


def commits_to_bisect(
    project: Project, good: str, bad: str, *, either_order: bool = False
) -> Placement:
    """Its line runs from the newer end back to the older one, or to where that one forked off.

    In that case its base is the good end, unless the two may come in either order.
    """
    repository = repository_of(project)
    ends = _resolve(project, repository, good, "good"), _resolve(project, repository, bad, "bad")
    fork = repository.merge_base(*ends)
    if either_order and fork == ends[1]:
        ends = ends[1], ends[0]
    if fork is None:
        unrelated = f"{good[:80]!r} has no history in common with {bad[:80]!r}"
        raise InputError(repository.with_history_hint(unrelated), "good")
    if either_order and (fork != ends[0] or fork == ends[1]):
        raise InputError("to hunt for a fix, one end must be an ancestor of the other", "good")
    if fork == ends[1]:
        problem = f"{good[:80]!r} must be an ancestor of {bad[:80]!r}, or be on another branch"
        raise InputError(problem, "good")
    count = repository.count_first_parents(*ends)
    if count > MAX_HUNT_COMMITS:
        raise InputError(f"the range is over the limit of {MAX_HUNT_COMMITS:,} commits", "good")
    placement, line = place(project, ends[1]), repository.line(ends[1], count + 1)
    if len(line) <= count:
        problem = "shares no first parent with the bad revision"
        raise InputError(repository.with_history_hint(problem), "good")
    is_aside = line[-1].sha != ends[0] and not either_order
    base = repository.line(ends[0]) if is_aside else None
    is_watched = placement.is_watched and _is_on_watched_branch(repository, ends[0], placement.tips)
    return replace(placement, line=line, base=base, is_watched=is_watched)


def _is_on_watched_branch(repository: Repository, sha: str, tips: dict[str, Line]) -> bool:
    """A commit of a branch that was merged counts too."""
    return _is_on_a_line(sha, tips) or any(
        repository.merge_base(sha, tip[0].sha) == sha for tip in tips.values()
    )


def _is_on_a_line(sha: str, tips: dict[str, Line]) -> bool:
    return any(commit.sha == sha for tip in tips.values() for commit in tip)


def _watched(project: Project, repository: Repository) -> list[str]:
    return project.watched or [repository.default_branch()]


def _parent(repository: Repository, commit: Commit) -> str | None:
    if commit.parent is None and repository.lacks_parents_of(commit.sha):
        problem = "its parent is needed for the comparison"
        raise InputError(repository.with_history_hint(problem), "revision")
    return commit.parent


def _resolve(project: Project, repository: Repository, name: str, field: str) -> str:
    try:
        return repository.resolve(name, watched=project.watched)
    except GitError as error:
        raise InputError(error.message, field) from error
