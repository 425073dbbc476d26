"""Removes runs and whole projects."""

from collections.abc import Sequence

from sqlalchemy import Select, delete, select, update
from sqlalchemy.orm import Session

from copyhunt.service.errors import ConflictError
from copyhunt.service.projects.projects import project_named
from copyhunt.service.store.database import ROWS_A_STATEMENT, Database
from copyhunt.service.store.models import (
    Alert,
    Branch,
    FoundCase,
    Hunt,
    LevelSet,
    Message,
    Night,
    Note,
    PackageSet,
    PastLease,
    Probe,
    Project,
    QueueEntry,
    Result,
    Revision,
    Run,
    Runner,
    StoredFinding,
    StoredWaiver,
    Submission,
    Token,
    now,
    numbered,
)

_PARTS_OF_A_RUN = (Result, LevelSet, StoredFinding, QueueEntry, PastLease, Probe, StoredWaiver)


def remove_run(database: Database, number: int) -> None:
    """Its alerts and hunts stay, without it."""
    with database.writing() as session:
        run = numbered(session, Run, number)
        if not run.is_over:
            raise ConflictError(f"run {number} is {run.status}; cancel it first")
        is_its = (Hunt.earlier_run_id == number) | Hunt.probes.any(run_id=number)
        if hunt := session.scalar(select(Hunt.id).where(is_its, Hunt.status == "running")):
            raise ConflictError(f"hunt {hunt} still needs run {number}; cancel it first")
        delete_runs(session, [number])
    database.forget_deleted()


def remove_project(database: Database, name: str) -> str | None:
    """Returns its repository's address, unless another project has that too."""
    with database.writing() as session:
        project = project_named(session, name)
        revisions = select(Revision.id).filter_by(project_id=project.id)
        runs = session.scalars(select(Run.id).where(Run.revision_id.in_(revisions))).all()
        delete_runs(session, runs)
        _delete_its_rows(session, project, revisions)
        _drop_from_tokens_and_runners(session, project.id)
        shared = select(Project.id).filter_by(repository=project.repository)
        is_shared = session.scalar(shared.where(Project.id != project.id)) is not None
        session.delete(project)
    database.reclaim_space()
    return None if is_shared else project.repository


def delete_runs(session: Session, numbers: Sequence[int]) -> None:
    connection = session.connection()
    for start in range(0, len(numbers), ROWS_A_STATEMENT):
        batch = numbers[start : start + ROWS_A_STATEMENT]
        connection.execute(update(Alert).where(Alert.run_id.in_(batch)).values(run_id=None))
        rested = update(Hunt).where(Hunt.earlier_run_id.in_(batch))
        connection.execute(rested.values(earlier_run_id=None))
        for table in _PARTS_OF_A_RUN:
            connection.execute(delete(table).where(table.run_id.in_(batch)))
        connection.execute(delete(Run).where(Run.id.in_(batch)))
    used = select(Run.package_set_id).where(Run.package_set_id.is_not(None))
    connection.execute(delete(PackageSet).where(PackageSet.id.not_in(used)))
    gone = set(numbers)  # SQLite may give their numbers to other runs
    for submission in session.scalars(select(Submission)).all():
        if gone.intersection(submission.run_ids):
            session.delete(submission)
    for night in session.scalars(select(Night)).all():
        night.run_ids = [number for number in night.run_ids if number not in gone]


def _delete_its_rows(session: Session, project: Project, revisions: Select[int]) -> None:
    alerts = select(Alert.id).filter_by(project_id=project.id)
    # A message and a host's name have the project only in their text.
    in_message = [f"\n{project.name} · ", f" in {project.name}, on "]
    hosts = [
        n.host for n in session.scalars(select(Night)) if project.name in n.host.split("/")[1:]
    ]
    of_its_hosts = select(Alert.id).where(Alert.project_id.is_(None), Alert.target.in_(hosts))
    statements = [
        delete(Note).where(Note.alert_id.in_(alerts) | Note.alert_id.in_(of_its_hosts)),
        delete(Alert).where((Alert.project_id == project.id) | Alert.id.in_(of_its_hosts)),
        delete(Night).where(Night.host.in_(hosts)),
        delete(Hunt).where(Hunt.bad_id.in_(revisions)),
        *(
            delete(table).filter_by(project_id=project.id)
            for table in (Branch, FoundCase, Revision)
        ),
        *(delete(Message).where(Message.body.contains(t, autoescape=True)) for t in in_message),
    ]
    session.flush()
    for statement in statements:
        session.connection().execute(statement)


def _drop_from_tokens_and_runners(session: Session, project_id: int) -> None:
    """SQLite may give its number to the next project."""
    for token in session.scalars(select(Token)).all():
        if token.project_ids and project_id in token.project_ids:
            token.project_ids = [each for each in token.project_ids if each != project_id]
            token.revoked_at = token.revoked_at or (None if token.project_ids else now())
    for runner in session.scalars(select(Runner)).all():
        if runner.project_ids:
            runner.project_ids = [each for each in runner.project_ids if each != project_id]
