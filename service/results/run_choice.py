"""Picks the stored run that stands for a revision."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from copyhunt.model.report import HOST
from copyhunt.service.errors import NotFoundError
from copyhunt.service.projects.ancestry import WHOLE, main_tip, runs_along
from copyhunt.service.projects.revisions import find_revision, revision_named
from copyhunt.service.results.package_sets import packages_changed
from copyhunt.service.results.reports import TIMED
from copyhunt.service.store.database import page_of
from copyhunt.service.store.models import OF_ITS_REVISION, Project, Revision, Run
from copyhunt.service.targets import selects

_NEWEST_TRIED = 100
_BUILT = Run.outcome.in_(("clean", "faults", "not_checked"))


@dataclass(frozen=True)
class Side:
    project: Project
    revision: str
    target: str | None = None


def earlier_run(session: Session, run: Run) -> Run | None:
    """The parent's run, or else the nearest earlier one that built."""
    if run.outcome in (None, "build_failed") or run.is_altered:
        return None
    alike = (Run.target == run.target, Run.suite == run.suite, OF_ITS_REVISION)
    earlier = (
        Run.revision_id != run.revision_id,
        _BUILT,
        *alike,
        *(() if run.is_partial else WHOLE),
    )
    nearest = next(runs_along(session, run.revision, *earlier, wanted=2), None)
    return nearest[0] if nearest else None


def previous_run(session: Session, run: Run) -> Run | None:
    """The last one before it of the same revision, or else the earlier revision's."""
    alike = {key: getattr(run, key) for key in ("revision_id", "target", "suite")}
    query = select(Run).filter_by(**alike).where(*WHOLE, Run.id < run.id).order_by(Run.id.desc())
    return session.scalar(query.limit(1)) or earlier_run(session, run)


def base_run(session: Session, run: Run) -> Run | None:
    """The run of its merge base that a finished run is judged against, in any state."""
    if run.base_name is None or run.pins or (run.against and run.against.pins):
        return None
    if run.release:
        return _run_of_base_release(session, run)
    base = revision_named(session, run.revision.project, run.base_name)
    alike = select(Run).where(Run.revision_id == base.id, Run.suite == run.suite, ~Run.is_partial)
    is_finished = (Run.status == "done") & (Run.target == run.target) & OF_ITS_REVISION
    is_ours = (Run.origin == "base") & (Run.requested_target == run.target)
    query = alike.where(is_finished | is_ours, Run.id != run.id).order_by(Run.id.desc())
    found = session.scalars(query).all()
    found = [each for each in found if suits_as_base(each, run)] or found
    return next(
        (each for each in found if each.outcome not in (None, "not_checked")),
        found[0] if found else None,
    )


def suits_as_base(base: Run, head: Run) -> bool:
    """It ran under its own terms, and recorded as much as the head. One made for a gate will do.

    If it had other packages than the head, they may have been upgraded since it ran.
    """
    if base.id < head.id and packages_changed(base, head):
        return False
    if base.origin == "base" or base.status != "done":
        return base.origin == "base"
    return bool(
        base.summary["has_own_terms"] and base.summary["is_exact"] == head.summary["is_exact"]
    )


def natural_base(session: Session, run: Run) -> Run | None:
    """That of the revision which it alternated with, or else the nearest earlier one."""
    base = base_run(session, run)
    return base if base and base.status == "done" else earlier_run(session, run)


def latest_run(
    session: Session, project: Project, target: str | None = None, *, is_timed: bool = False
) -> Run | None:
    """Of those that built, on the main branch if that has any. Whole and GPU runs go first."""
    built: list[ColumnElement[bool]] = [_BUILT, OF_ITS_REVISION]
    if is_timed:
        built.append(TIMED)

    def candidates() -> Iterator[Run]:
        if tip := main_tip(session, project):
            for runs in islice(runs_along(session, tip, *built), _NEWEST_TRIED):
                yield from sorted(runs, key=_rank)
        anywhere = select(Run).join(Run.revision).where(Revision.project_id == project.id, *built)
        yield from page_of(session, anywhere.order_by(Run.id.desc()), Run.id, 0, _NEWEST_TRIED)

    return next((run for run in candidates() if selects(target, run.reported_target)), None)


def finished_runs(session: Session, side: Side, field: str) -> list[Run]:
    revision = find_revision(session, side.project, side.revision, field)
    query = select(Run).where(Run.revision_id == revision.id, Run.status == "done")
    as_committed = (run for run in session.scalars(query) if not run.is_altered)
    if runs := sorted(as_committed, key=_rank):
        return [
            run for run in runs if side.target is None or selects(side.target, run.reported_target)
        ]
    raise NotFoundError(f"{revision.short_name} has no finished run yet", field)


def _run_of_base_release(session: Session, run: Run) -> Run | None:
    """The newest one before it, which is the first of its comparison or a probe of its hunt."""
    if run.release is None or run.base_version is None:
        return None
    wanted = replace(run.release, version=run.base_version)
    alike = {key: getattr(run, key) for key in ("revision_id", "target", "suite", "origin")}
    query = select(Run).filter_by(**alike, status="done").where(Run.id < run.id)
    earlier = session.scalars(query.order_by(Run.id.desc()).limit(_NEWEST_TRIED))
    return next((each for each in earlier if each.release == wanted), None)


def _rank(run: Run) -> tuple[bool, bool, int]:
    return run.is_partial, run.target == HOST.label, -run.id
