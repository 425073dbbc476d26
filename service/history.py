"""A project's revisions, newest first, each with its latest run on each target."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.service.ancestry import runs_along
from copyhunt.service.comparisons import RunComparison, compare_runs
from copyhunt.service.models import Project, Revision, Run

PAGE_SIZE = 25


@dataclass(frozen=True)
class Entry:
    run: Run
    change: RunComparison | None


@dataclass(frozen=True)
class History:
    rows: list[tuple[Revision, dict[str, Entry]]]  # by target
    has_more: bool

    @property
    def targets(self) -> list[str]:
        return sorted({target for _, entries in self.rows for target in entries})

    @property
    def is_busy(self) -> bool:
        runs = (entry.run for _, entries in self.rows for entry in entries.values())
        return any(run.status in ("queued", "running") for run in runs)


def history(session: Session, project: Project, page: int = 1) -> History:
    query = select(Revision).where(
        Revision.project_id == project.id,
        Revision.id.in_(select(Run.revision_id).where(Run.origin != "hunt")),
    )
    query = query.order_by(Revision.depth.desc(), Revision.id.desc())
    revisions = session.scalars(query.offset((page - 1) * PAGE_SIZE).limit(PAGE_SIZE + 1)).all()
    rows = [(revision, _entries(session, revision)) for revision in revisions[:PAGE_SIZE]]
    return History(rows, has_more=len(revisions) > PAGE_SIZE)


def _entries(session: Session, revision: Revision) -> dict[str, Entry]:
    # A later run replaces an earlier one, but a partial run never hides a whole one.
    query = (
        select(Run)
        .where(Run.revision_id == revision.id, Run.origin != "hunt")
        .order_by(Run.is_partial.desc(), Run.id)
    )
    latest = {run.shown_target: run for run in session.scalars(query)}
    return {target: Entry(run, change_in(session, run)) for target, run in latest.items()}


def change_in(session: Session, run: Run) -> RunComparison | None:
    """Against the parent's run, or else the nearest earlier one that built."""
    if run.outcome in (None, "build_failed"):
        return None
    alike = (Run.target == run.target, Run.suite == run.suite, Run.origin != "hunt")
    built = Run.outcome.in_(("clean", "faults", "not_checked"))
    earlier = (Run.revision_id != run.revision_id, built, *alike)
    nearest = next(runs_along(session, run.revision, *earlier), None)
    return compare_runs(nearest[0], run) if nearest else None
