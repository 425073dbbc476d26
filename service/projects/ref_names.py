"""The branches and tags that people know a project's commits by."""

from collections import defaultdict
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.git import GitError, Repository, git
from copyhunt.service.projects.ancestry import ancestry
from copyhunt.service.store.models import Branch, Project


def branches_by_commit(session: Session, project: Project) -> dict[str, str]:
    """The first watched branch on whose line each lies, or else a branch whose tip it is."""
    found = {commit: names[0] for commit, names in _refs(project, "refs/heads").items()}
    watched = {b.name: b for b in session.scalars(select(Branch).filter_by(project_id=project.id))}
    for name in reversed(project.watched or list(watched)):
        if name in watched:
            found |= {link.name: name for link in ancestry(session, watched[name].tip)}
    return found


def tags_by_commit(project: Project) -> dict[str, list[str]]:
    return _refs(project, "refs/tags")


def _refs(project: Project, prefix: str) -> dict[str, list[str]]:
    """Empty if the repository has gone, since its results outlive it."""
    names = defaultdict(list)
    if project.repository:
        with suppress(GitError):
            layout = "--format=%(refname:lstrip=2) %(objectname) %(*objectname)"
            listing = git("for-each-ref", layout, prefix, cwd=Repository(project.repository).path)
            for line in filter(None, listing.split("\n")):
                name, own, tagged = line.split(" ")  # an annotated tag is an object of its own
                names[tagged or own].append(name)
    return names
