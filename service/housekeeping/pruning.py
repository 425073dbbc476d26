"""Drops what is old and that no history, alert or hunt needs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from statistics import median

from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session

from copyhunt.service.housekeeping.removal import delete_runs
from copyhunt.service.projects.ancestry import ancestry
from copyhunt.service.projects.commit_order import repository_of
from copyhunt.service.results.run_choice import base_run
from copyhunt.service.store.database import Database
from copyhunt.service.store.models import (
    Alert,
    Branch,
    Hunt,
    Probe,
    Project,
    Result,
    Revision,
    Run,
    StoredWaiver,
)
from copyhunt.service.store.packing import pack_samples, unpack_samples
from copyhunt.support.errors import InputError


@dataclass(frozen=True)
class Pruned:
    removed_runs: int
    thinned_runs: int  # which have lost their logs and raw samples


def prune(database: Database, before: datetime) -> Pruned:
    """Each run is a transaction of its own, so the service keeps working meanwhile."""
    with database.reading() as session:
        old = select(Run).where(Run.finished_at < before, Run.review_due.is_(None))
        needed = _needed_runs(session)
        runs = [run for run in session.scalars(old) if run.id not in needed]
        closed = _of_closed_branches(session, runs)
        unthinned = [
            run.id
            for run in runs
            if run.status == "done" and run.id not in closed and not run.is_pruned
        ]
    with database.writing() as session:
        removed = sorted(closed - _needed_runs(session))
        delete_runs(session, removed)
    for number in unthinned:
        with database.writing() as session:
            _thin(session, number)
    if removed or unthinned:
        database.reclaim_space()
    return Pruned(len(removed), len(unthinned))


def _needed_runs(session: Session) -> set[int | None]:
    columns = (Alert.run_id, Hunt.earlier_run_id, Probe.run_id, StoredWaiver.run_id)
    needed = {number for column in columns for number in session.scalars(select(column))}
    for waiver in session.scalars(select(StoredWaiver)).all():
        needed |= {base.id} if (base := base_run(session, waiver.run)) else set()
    return needed


def _of_closed_branches(session: Session, runs: Sequence[Run]) -> set[int]:
    """A night's run, an import and an upload were once part of a history, so they stay."""
    asked_for = [
        run
        for run in runs
        if run.is_local or (run.origin == "submit" and (run.against or run.branch))
    ]
    closed: set[int] = set()
    for project in {run.revision.project for run in asked_for}:
        if (is_open := _open_revisions(session, project)) is not None:
            own = (run for run in asked_for if run.revision.project is project)
            closed.update(run.id for run in own if run.revision.name not in is_open)
    return closed


def _open_revisions(session: Session, project: Project) -> set[str] | None:
    """Those on a watched line, and those of a branch that is not merged. None if git cannot say."""
    tips: list[Revision] = [
        branch.tip for branch in session.scalars(select(Branch).filter_by(project_id=project.id))
    ]
    with suppress(InputError):
        if tips:
            repository = repository_of(project)
            repository.fetch()
            unmerged = repository.unmerged_commits([tip.name for tip in tips])
            return unmerged | {link.name for tip in tips for link in ancestry(session, tip)}
    return None


def _thin(session: Session, number: int) -> None:
    """Verdicts use only each round's median, so every comparison stays as it was."""
    if (run := session.get(Run, number)) is None:
        return
    run.report = {**(run.report or {}), "log": ""}
    run.summary = {**run.summary, "is_pruned": True}
    for stored in run.findings:
        stored.finding = replace(stored.finding, log="")
    rows = session.execute(select(Result.id, Result.samples).filter_by(run_id=number)).all()
    if thinned := [{"number": key, "samples": _medians(samples)} for key, samples in rows]:
        session.connection().execute(update(Result).filter_by(id=bindparam("number")), thinned)


def _medians(samples: bytes) -> bytes:
    call, device = (tuple((median(own),) for own in rounds) for rounds in unpack_samples(samples))
    return pack_samples(call, device)
