"""Hides the other projects' rows from every query of a session."""

from collections.abc import Sequence

from sqlalchemy import event, select
from sqlalchemy.orm import ORMExecuteState, Session, with_loader_criteria

from copyhunt.service.store.models import Alert, Branch, Hunt, Project, Revision, Run, StoredWaiver

_KEY = "project_ids"


def limit_to_projects(session: Session, project_ids: Sequence[int]) -> None:
    """The other tables are reached only through these, or hold nothing of a project."""
    revisions = Revision.__table__.alias()
    own_revisions = select(revisions.c.id).where(revisions.c.project_id.in_(project_ids))
    criteria = [
        with_loader_criteria(Project, Project.id.in_(project_ids)),
        with_loader_criteria(Revision, Revision.project_id.in_(project_ids)),
        with_loader_criteria(Branch, Branch.project_id.in_(project_ids)),
        with_loader_criteria(Alert, Alert.project_id.in_(project_ids)),
        with_loader_criteria(StoredWaiver, StoredWaiver.project_id.in_(project_ids)),
        with_loader_criteria(Run, Run.revision_id.in_(own_revisions)),
        with_loader_criteria(Hunt, Hunt.bad_id.in_(own_revisions)),
    ]
    session.info[_KEY] = project_ids

    @event.listens_for(session, "do_orm_execute")
    def add_criteria(execution: ORMExecuteState) -> None:
        if execution.is_select and not (execution.is_column_load or execution.is_relationship_load):
            execution.statement = execution.statement.options(*criteria)


def visible_projects(session: Session) -> Sequence[int] | None:
    """None if it sees them all."""
    project_ids: Sequence[int] | None = session.info.get(_KEY)
    return project_ids
