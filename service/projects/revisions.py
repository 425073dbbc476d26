"""Turns what a user calls a revision into a stored one."""

import re
from collections.abc import Sequence

from sqlalchemy import ColumnElement, func, insert, select
from sqlalchemy.orm import Session

from copyhunt.git import Commit, GitError, Repository, UnknownRevisionError
from copyhunt.service.errors import NotFoundError
from copyhunt.service.store.models import Project, Revision, RevisionKind, now


def store_line(
    session: Session, project: Project, line: Sequence[Commit], kind: RevisionKind = "commit"
) -> Revision:
    """Stores a commit, which is of this kind, and the ancestors that follow it in the list."""
    nearby = Revision.depth.between(line[-1].depth, line[0].depth)
    stored = set(
        session.connection().scalars(select(Revision.name).where(_in(project), nearby)).all()
    )
    missing = [commit for commit in reversed(line) if commit.sha not in stored]
    if missing:  # deepening a shallow clone moves every depth
        names = Revision.name.in_([commit.sha for commit in missing])
        depths = {commit.sha: commit for commit in missing}
        for moved in session.scalars(select(Revision).where(_in(project), names)).all():
            commit = depths.pop(moved.name)
            moved.depth, moved.parent = commit.depth, commit.parent
        missing = list(depths.values())
    # Git is given a fixed date for it, so that the same work has the same hash.
    uncommitted = line[0] if kind == "uncommitted" else None
    if missing:
        rows = [
            {
                "project_id": project.id,
                "kind": kind if commit is line[0] else "commit",
                "name": commit.sha,
                "parent": commit.parent,
                "depth": commit.depth,
                "title": commit.title,
                "author": commit.author,
                "committed_at": now() if commit is uncommitted else commit.committed_at,
            }
            for commit in missing
        ]
        session.connection().execute(insert(Revision), rows)
    return revision_named(session, project, line[0].sha)


def store_version(session: Session, project: Project, version: str) -> Revision:
    """Versions of a built-in subject are ordered as they were first run."""
    if revision := _stored(session, project, version):
        return revision
    earlier = session.scalar(select(func.count()).where(_in(project))) or 0
    commit = Commit(version, None, earlier, f"{project.subject} {version}", "", now())
    return store_line(session, project, [commit], "version")


def revision_named(session: Session, project: Project, full_name: str) -> Revision:
    return session.scalars(select(Revision).where(_in(project), Revision.name == full_name)).one()


def revisions_named(session: Session, project: Project, names: Sequence[str]) -> list[Revision]:
    query = select(Revision).where(_in(project), Revision.name.in_(names))
    return list(session.scalars(query.order_by(Revision.depth)))


def find_revision(session: Session, project: Project, name: str, field: str) -> Revision:
    """By hash, branch, tag or version. A commit that git no longer has is still found by hash."""
    full_name, trouble = name, ""
    if project.repository and not re.fullmatch("[0-9a-f]{40}", name):
        try:
            repository = Repository(project.repository)
            full_name = repository.resolve(name, fetch=False, watched=project.watched)
        except UnknownRevisionError:
            pass
        except GitError as error:
            trouble = f" ({error.message})"
    if revision := _stored(session, project, full_name):
        return revision
    if full_name == name and re.fullmatch(r"[0-9a-f]{7,}|\d+(\.\d+)+", name):
        query = select(Revision).where(_in(project), Revision.name.startswith(name))
        matches = session.scalars(query.limit(2)).all()
        if len(matches) == 1:
            return matches[0]
    raise NotFoundError(
        f"{name[:80]!r} is not a revision of {project.name} that has been run{trouble}", field
    )


def _stored(session: Session, project: Project, name: str) -> Revision | None:
    return session.scalar(select(Revision).where(_in(project), Revision.name == name))


def _in(project: Project) -> ColumnElement[bool]:
    return Revision.project_id == project.id
