"""A runner holds a job by a lease, which it loses if it falls silent."""

import json
import secrets
from datetime import timedelta

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from copyhunt.model.job import Job, Lease, Stage
from copyhunt.model.report import Target
from copyhunt.service.errors import ConflictError
from copyhunt.service.jobs.queue import finish
from copyhunt.service.results.reports import PackedReport, found_cases, store_report
from copyhunt.service.store.models import PastLease, QueueEntry, Run, Runner, now
from copyhunt.support.errors import InputError

_ENDED = "this lease has ended, or belongs to another token"


def lease(
    session: Session, run: Run, target: Target, token_id: int | None, seconds: float
) -> Lease:
    run.status, run.target = "running", target.label
    run.queue_entry.attempts_left -= 1
    run.queue_entry.lease_key = key = secrets.token_hex(16)
    run.queue_entry.leased_to = token_id
    renew(session, run, Stage(), seconds)
    project = run.revision.project
    job = Job(
        run.revision.name,
        run.suite,
        run.seed,
        project.repository,
        project.subject,
        project.config,
        found_cases(session, project),
        run.options,
        run.against,
        is_watched=not json.loads(run.needs).get("sandbox"),
    )
    return Lease(run.id, key, seconds, job)


def leased_run(session: Session, key: str, token_id: int) -> Run:
    """A lease that has run out still counts until the job is taken back."""
    if run := _held_run(session, key, token_id):
        return run
    raise ConflictError(_ENDED)


def reportable_run(session: Session, key: str, token_id: int) -> Run:
    """A report counts even after that, unless the job has since been taken or cancelled."""
    if run := _held_run(session, key, token_id):
        return run
    if (past := session.get(PastLease, key)) and past.token_id == token_id:
        run = session.get_one(Run, past.run_id)
        if run.status == "queued" or (run.status == "failed" and run.origin != "hunt"):
            return run
    raise ConflictError(_ENDED)


def take_for_report(session: Session, key: str, token_id: int) -> Run:
    run = reportable_run(session, key, token_id)
    if run.queue_entry.lease_key != key:
        run.status, run.target = "running", session.get_one(PastLease, key).target
        run.queue_entry.lease_key, run.queue_entry.leased_to = key, token_id
    return run


def _held_run(session: Session, key: str, token_id: int) -> Run | None:
    entry = session.scalar(select(QueueEntry).filter_by(lease_key=key, leased_to=token_id))
    return entry.run if entry else None


def renew(session: Session, run: Run, stage: Stage, seconds: float) -> None:
    if run.status == "running":
        run.queue_entry.lease_ends_at, run.queue_entry.stage = (
            now() + timedelta(seconds=seconds),
            stage,
        )
        session.execute(update(Runner).where(Runner.name == run.runner).values(seen_at=now()))


def complete(session: Session, run: Run, packed: PackedReport) -> None:
    if run.status == "done":  # the runner never heard our first answer
        return
    report, asked = packed.report, (run.revision.name, run.suite, run.seed, run.target)
    if (report.revision, report.suite, report.seed, report.target.label) != asked:
        raise InputError("its revision, suite, seed or target is not the lease's", "report")
    store_report(session, run, packed)
    run.error = None
    finish(run, "done")


def release(run: Run, error: str | None) -> None:
    """Takes a job back. With no error, as when a runner is shut down, it costs no attempt."""
    if run.status != "running":
        return
    entry = run.queue_entry
    entry.lease_key = entry.leased_to = entry.lease_ends_at = entry.stage = None
    if error is None:
        entry.attempts_left += 1
    run.error = error
    if entry.attempts_left:
        run.status, run.target = "queued", None
    else:
        finish(run, "failed")


def expire_leases(session: Session) -> None:
    for entry in session.scalars(select(QueueEntry).where(QueueEntry.lease_ends_at < now())).all():
        if entry.leased_to:
            holder = {
                "key": entry.lease_key,
                "token_id": entry.leased_to,
                "target": entry.run.target,
            }
            session.merge(PastLease(run_id=entry.run_id, **holder))
        release(entry.run, "its runner stopped answering")


def extend_leases(session: Session, seconds: float) -> None:
    held = update(QueueEntry).where(QueueEntry.lease_ends_at.is_not(None))
    session.execute(held.values(lease_ends_at=now() + timedelta(seconds=seconds)))
