"""Turns what a user calls a revision into a stored one."""

import re
from contextlib import suppress

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from copyhunt.errors import InputError
from copyhunt.git import Commit, GitError, Repository
from copyhunt.service.errors import NotFoundError
from copyhunt.service.models import Project, Revision, RevisionKind, now


def commit_named(project: Project, name: str) -> Commit:
    """May fetch, which can be slow: call it outside a write transaction."""
    if project.repository is None:
        raise InputError("a built-in subject is run with `copyhunt run --subject`", "project")
    try:
        return Repository(project.repository).commit(name)
    except GitError as error:
        raise InputError(error.message, "revision") from error


def store_commit(
    session: Session, project: Project, commit: Commit, kind: RevisionKind = "commit"
) -> Revision:
    revision = _stored(session, project, commit.sha) or Revision(
        project_id=project.id,
        kind=kind,
        name=commit.sha,
        parent=commit.parent,
        depth=commit.depth,
        title=commit.title,
        author=commit.author,
        committed_at=commit.committed_at,
    )
    session.add(revision)
    session.flush()
    return revision


def store_version(session: Session, project: Project, version: str) -> Revision:
    """Versions of a built-in subject are ordered as they were first run."""
    earlier = session.scalar(select(func.count()).where(Revision.project_id == project.id)) or 0
    commit = Commit(version, None, earlier, f"{project.subject} {version}", "", now())
    return store_commit(session, project, commit, "version")


def find_revision(session: Session, project: Project, name: str, field: str) -> Revision:
    """By hash, branch, tag or version. A commit that git no longer has is still found by hash."""
    full_name = name
    if project.repository:
        with suppress(GitError):
            full_name = Repository(project.repository).resolve(name, fetch=False)
    if name.isprintable() and (revision := _stored(session, project, full_name)):
        return revision
    if full_name == name and re.fullmatch(r"[0-9a-f]{7,}|\d+(\.\d+)+", name):
        query = select(Revision).where(Revision.project_id == project.id)
        matches = session.scalars(query.where(Revision.name.startswith(name)).limit(2)).all()
        if len(matches) == 1:
            return matches[0]
    raise NotFoundError(
        f"{name[:80]!r} is not a revision of {project.name} that has been run", field
    )


def _stored(session: Session, project: Project, name: str) -> Revision | None:
    query = select(Revision).where(Revision.project_id == project.id, Revision.name == name)
    return session.scalar(query)
