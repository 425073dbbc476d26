"""Registers projects and looks them up."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from copyhunt.config.file import parse_config
from copyhunt.git import GitError, Repository, address_of, check_revision
from copyhunt.service.errors import ConflictError
from copyhunt.service.store.models import Project, Revision, Run
from copyhunt.support.errors import InputError
from copyhunt.support.plain import suggestion

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


def checked_address(repository: str) -> str:
    """Reaches the repository, which can be slow: call it outside a transaction."""
    try:
        return Repository(address_of(repository)).address
    except GitError as error:
        raise InputError(error.message, "repository") from error


def add_project(
    session: Session,
    name: str,
    address: str,
    config: str | None = None,
    watched: Sequence[str] = (),
) -> Project:
    _check_new_name(session, name)
    if config is not None:
        parse_config(config)
    project = Project(name=name, repository=address, config=config)
    watch_branches(project, watched)
    return _added(session, project)


def rename_project(session: Session, old: str, new: str) -> None:
    project = registered_project(session, old)
    _check_new_name(session, new)
    project.name = new


def registered_project(session: Session, name: str) -> Project:
    if (project := project_named(session, name)).repository is None:
        raise InputError(f"{name} is a built-in subject, which has no repository", "project")
    return project


def _check_new_name(session: Session, name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError("use up to 64 letters, digits, dots, dashes and underscores", "name")
    if _named(session, name):
        raise ConflictError(f"there is already a project {name!r}", "name")


def watch_branches(project: Project, branches: Sequence[str]) -> None:
    for branch in branches:
        check_revision(branch)
    project.watched = list(dict.fromkeys(branches))


def project_named(session: Session, name: str) -> Project:
    if name.isprintable() and (project := _named(session, name)):
        return project
    names = session.scalars(select(Project.name).order_by(Project.name).limit(50)).all()
    hint = suggestion(name[:80], names) if names else "register one with `copyhunt project add`"
    raise InputError(f"{name[:80]!r} is not a project; {hint}", "project")


def local_project(session: Session, address: str) -> Project:
    """The project of a repository, registered under its folder's name if it is new."""
    known = select(Project).where(Project.repository == address).order_by(Project.id)
    if project := session.scalar(known):
        return project
    stem = re.sub(r"[^A-Za-z0-9._-]+", "-", Path(address).stem).strip("._-")[:56] or "project"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return add_project(session, next(name for name in names if not _named(session, name)), address)


def projects_by_activity(session: Session) -> list[Project]:
    """The one that was run last comes first."""
    latest = select(func.max(Run.id)).join(Run.revision).where(Revision.project_id == Project.id)
    order = (latest.scalar_subquery().desc().nulls_last(), Project.name)
    return list(session.scalars(select(Project).order_by(*order)))


def last_run_project(session: Session) -> Project | None:
    """If none has been run, the first by name."""
    if run := session.scalar(select(Run).order_by(Run.id.desc()).limit(1)):
        return run.revision.project
    return session.scalar(select(Project).order_by(Project.name).limit(1))


def built_in_name(subject: str) -> str:
    return f"built-in:{subject}"  # no registered name can hold a colon


def built_in_project(session: Session, subject: str) -> Project:
    name = built_in_name(subject)
    return _named(session, name) or _added(session, Project(name=name, subject=subject))


def _named(session: Session, name: str) -> Project | None:
    return session.scalar(select(Project).where(Project.name == name))


def _added(session: Session, project: Project) -> Project:
    session.add(project)
    session.flush()
    return project
