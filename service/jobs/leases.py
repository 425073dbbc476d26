"""A runner holds a job by a lease, which it loses if it falls silent."""

import secrets
from datetime import timedelta

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from copyhunt.model.job import Job, Lease, Stage
from copyhunt.model.report import Target
from copyhunt.service.errors import ConflictError
from copyhunt.service.jobs.queue import finish
from copyhunt.service.results.reports import PackedReport, found_cases, store_report
from copyhunt.service.store.models import PastLease, QueuedJob, Run, Runner, now
from copyhunt.support.errors import InputError


def lease(
    session: Session, run: Run, target: Target, token_id: int | None, seconds: float
) -> Lease:
    run.status, run.target = "running", target.label
    run.job.attempts_left -= 1
    run.job.lease_key = key = secrets.token_hex(16)
    run.job.leased_to = token_id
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
    )
    return Lease(run.id, key, seconds, job)


def leased_run(session: Session, key: str, token_id: int, *, or_unclaimed: bool = False) -> Run:
    """A lease that has run out still counts until the job is taken back.

    With `or_unclaimed` it counts even then, unless the job has since been taken or cancelled.
    """
    holder = (QueuedJob.lease_key == key, QueuedJob.leased_to == token_id)
    if job := session.scalar(select(QueuedJob).where(*holder)):
        return job.run
    past = session.get(PastLease, key) if or_unclaimed else None
    if past and past.token_id == token_id:
        run = session.get_one(Run, past.run_id)
        if run.status == "queued" or (run.status == "failed" and run.origin != "hunt"):
            run.status, run.target = "running", past.target
            run.job.lease_key, run.job.leased_to = key, token_id
            return run
    raise ConflictError("this lease has ended, or belongs to another token")


def renew(session: Session, run: Run, stage: Stage, seconds: float) -> None:
    if run.status == "running":
        run.job.lease_ends_at, run.job.stage = now() + timedelta(seconds=seconds), stage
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
    job = run.job
    job.lease_key = job.leased_to = job.lease_ends_at = job.stage = None
    if error is None:
        job.attempts_left += 1
    run.error = error
    if job.attempts_left:
        run.status, run.target = "queued", None
    else:
        finish(run, "failed")


def expire_leases(session: Session) -> None:
    for job in session.scalars(select(QueuedJob).where(QueuedJob.lease_ends_at < now())).all():
        if job.leased_to:
            holder = {"key": job.lease_key, "token_id": job.leased_to, "target": job.run.target}
            session.merge(PastLease(run_id=job.run_id, **holder))
        release(job.run, "its runner stopped answering")


def extend_leases(session: Session, seconds: float) -> None:
    held = update(QueuedJob).where(QueuedJob.lease_ends_at.is_not(None))
    session.execute(held.values(lease_ends_at=now() + timedelta(seconds=seconds)))
