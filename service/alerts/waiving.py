"""Records that a pull request's change is deliberate."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.analysis.reports import cover_of
from copyhunt.git import Repository
from copyhunt.git.changes import changed_paths
from copyhunt.service.errors import ConflictError
from copyhunt.service.results.comparisons import Comparer
from copyhunt.service.results.run_choice import base_run
from copyhunt.service.store.database import Database
from copyhunt.service.store.models import Run, StoredWaiver, numbered
from copyhunt.support.errors import InputError

_MAX_FILES = 1000


def waive(database: Database, run_id: int, author: str, note: str, globs: Sequence[str]) -> int:
    """Covers what the run's gate shows now, in the cases and checks that match. Returns its id."""
    if not note.strip():
        raise InputError("say why the change is deliberate", "note")
    with database.reading() as session:
        head = numbered(session, Run, run_id)
        if (base := _finished_base(session, head)) is None:
            raise ConflictError(f"run {run_id} has no finished comparison with a base")
        if not (cover := cover_of(Comparer().compare(base, head).result, globs)):
            raise ConflictError(
                "nothing there can be waived: only a slowdown, changed values or a gap can", "cases"
            )
        waiver = StoredWaiver(project_id=head.revision.project_id, run_id=run_id, author=author)
        waiver.note, waiver.cover, waiver.files = note.strip(), cover, _files_between(base, head)
    with database.writing() as session:
        session.add(waiver)
    return waiver.id


def fill_in_waivers(database: Database) -> None:
    """Notes what each `--waive` has let pass, so that the merge raises no alert for it."""
    filled = {}
    with database.reading() as session:
        unfilled = select(StoredWaiver).where(StoredWaiver.cover.is_(None))
        for waiver in session.scalars(unfilled.where(StoredWaiver.run.has(status="done"))).all():
            if base := _finished_base(session, waiver.run):
                unwaived = Comparer(waives=False).compare(base, waiver.run).result
                cover = replace(cover_of(unwaived, waiver.globs), gaps=())
                filled[waiver.id] = cover, _files_between(base, waiver.run)
    if filled:
        with database.writing() as session:
            for waiver in session.scalars(select(StoredWaiver).where(StoredWaiver.id.in_(filled))):
                waiver.cover, waiver.files = filled[waiver.id]


def _finished_base(session: Session, head: Run) -> Run | None:
    base = base_run(session, head) if head.status == "done" and head.origin != "hunt" else None
    return base if base and base.status == "done" else None


def _files_between(base: Run, head: Run) -> list[str]:
    """Empty if git no longer has the commits."""
    with suppress(InputError):
        repository = Repository(head.revision.project.repository or "")
        changes = changed_paths(repository, base.revision.name, head.revision.name)
        return [change.path for change in changes[:_MAX_FILES]]
    return []
