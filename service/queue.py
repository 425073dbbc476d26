"""The job queue. A runner holds a job by a lease, which it loses if it falls silent.

queued -> running -> done
            |-> queued   the lease ended or was released, and attempts are left
            |-> failed   none are left
"""

import secrets
from datetime import timedelta

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from copyhunt.errors import InputError
from copyhunt.job import Job, Lease, Options, Stage
from copyhunt.plain import from_plain, to_plain
from copyhunt.report import Report, Target
from copyhunt.runners.suites import suite_named
from copyhunt.service.errors import ConflictError
from copyhunt.service.models import Project, QueuedJob, Revision, Run, Runner, now
from copyhunt.service.reports import found_cases, store_report
from copyhunt.service.targets import selects

ATTEMPTS = 3


def enqueue(
    session: Session,
    revision: Revision,
    suite: str,
    target: str | None,
    *,
    seed: int,
    options: Options = Options(),
    attempts: int = ATTEMPTS,
) -> Run:
    run = Run(
        revision=revision,
        suite=suite,
        seed=seed,
        requested_target=target,
        options=to_plain(options, omit_defaults=True),
        is_partial=options.is_partial,
        status="queued",
        job=QueuedJob(attempts_left=attempts),
    )
    session.add(run)
    session.flush()
    return run


def default_seed(suite: str) -> int:
    return secrets.randbelow(1 << 31) if suite_named(suite).fresh_seed else 0


def known_targets(session: Session) -> list[Target]:
    targets = session.scalars(select(Runner.target).order_by(Runner.name))
    return list(dict.fromkeys(from_plain(Target, target) for target in targets))


def next_run(session: Session, runner: str, target: Target, project: str | None) -> Run | None:
    """The oldest queued run that this runner can take."""
    session.merge(Runner(name=runner, target=to_plain(target), seen_at=now()))
    expire_leases(session)
    queued = select(Run).where(Run.status == "queued")
    if project is not None:
        queued = queued.where(Run.revision.has(Revision.project.has(Project.name == project)))
    requested = session.scalars(queued.with_only_columns(Run.requested_target).distinct())
    suitable = [name for name in requested if name and selects(name, target)]
    is_suitable = or_(Run.requested_target.is_(None), Run.requested_target.in_(suitable))
    return session.scalar(queued.where(is_suitable).order_by(Run.id).limit(1))


def lease(
    session: Session, run: Run, target: Target, token_id: int | None, seconds: float
) -> Lease:
    run.status, run.target = "running", target.label
    run.job.attempts_left -= 1
    run.job.lease_key = key = secrets.token_hex(16)
    run.job.leased_to = token_id
    renew(run, Stage(), seconds)
    project = run.revision.project
    job = Job(
        run.revision.name,
        run.suite,
        run.seed,
        project.repository,
        project.subject,
        project.config,
        found_cases(session, project),
        from_plain(Options, run.options),
    )
    return Lease(run.id, key, seconds, job)


def leased_run(session: Session, key: str, token_id: int | None) -> Run:
    """A lease that has run out still counts until the job is taken back."""
    holder = (QueuedJob.lease_key == key, QueuedJob.leased_to == token_id)
    job = session.scalar(select(QueuedJob).where(*holder))
    if job is None:
        raise ConflictError("this lease has ended, or belongs to another token")
    return job.run


def renew(run: Run, stage: Stage, seconds: float) -> None:
    if run.status == "running":
        run.job.lease_ends_at, run.job.stage = now() + timedelta(seconds=seconds), to_plain(stage)


def complete(session: Session, run: Run, report: Report) -> None:
    if run.status == "done":  # the runner never heard our first answer
        return
    asked = (run.revision.name, run.suite, run.seed, run.target)
    if (report.revision, report.suite, report.seed, report.target.label) != asked:
        raise InputError("its revision, suite, seed or target is not the lease's", "report")
    store_report(session, run, report)
    run.status, run.error, run.finished_at = "done", None, now()
    run.job.lease_ends_at = run.job.stage = None


def release(run: Run, error: str | None) -> None:
    """Takes a job back. With no error, as when a runner is shut down, it costs no attempt."""
    if run.status != "running":
        return
    job = run.job
    job.lease_key = job.leased_to = job.lease_ends_at = job.stage = None
    job.attempts_left += error is None
    run.error = error
    if job.attempts_left:
        run.status, run.target = "queued", None
    else:
        run.status, run.finished_at = "failed", now()


def expire_leases(session: Session) -> None:
    for job in session.scalars(select(QueuedJob).where(QueuedJob.lease_ends_at < now())).all():
        release(job.run, "its runner stopped answering")
