"""Moves a case's results to its new name."""

from sqlalchemy import select, update
from sqlalchemy.orm import Session, aliased

from copyhunt.service.store.models import Project, Result, Revision, Run
from copyhunt.support.errors import InputError


def rename_case(session: Session, project: Project, old: str, new: str) -> int:
    """Returns how many results moved. A run that has both names keeps both."""
    if not (new.isprintable() and 0 < len(new) <= 500):
        raise InputError("must be 1 to 500 printable characters", "new")
    other = aliased(Result)
    runs = select(Run.id).join(Run.revision).where(Revision.project_id == project.id)
    runs = runs.where(Run.id.not_in(select(other.run_id).where(other.case == new)))
    moving = (Result.case == old, Result.run_id.in_(runs))
    # In the reports too, or a comparison across the rename would find the case dropped.
    for run in session.scalars(select(Run).where(Run.id.in_(select(Result.run_id).where(*moving)))):
        if run.report and new not in (cases := run.report["cases"]):
            run.report = {**run.report, "cases": [new if case == old else case for case in cases]}
    renaming = update(Result).where(*moving).values(case=new)
    if not (moved := session.connection().execute(renaming).rowcount):
        raise InputError(f"{project.name} has no results of {old[:80]!r} to move", "old")
    return moved
