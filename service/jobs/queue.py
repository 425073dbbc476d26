"""The job queue: what goes in, and which job a runner gets. leases.py has the rest of its life."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import and_, func, or_, select
from sqlalchemy.orm import Session

from copyhunt.config.suites import suite_named
from copyhunt.model.job import Against, Equipment, Needs, Options
from copyhunt.model.report import Target
from copyhunt.service.errors import ConflictError, QueueFullError
from copyhunt.service.projects.commit_order import Placement
from copyhunt.service.store.models import Origin, Project, QueueEntry, Revision, Run, RunStatus, now
from copyhunt.service.targets import selects
from copyhunt.support.plain import from_plain, to_plain

ATTEMPTS = 3
MAX_QUEUED = 10_000


def enqueue(
    session: Session,
    revision: Revision,
    suite: str,
    target: str | None,
    *,
    seed: int,
    origin: Origin = "submit",
    options: Options = Options(),
    against: Against | None = None,
    needs: str = "{}",
    priority: int = 0,
    attempts: int = ATTEMPTS,
    accepted: Sequence[str] = (),
    submitted_by: str | None = None,
    branch: str | None = None,
) -> Run:
    run = Run(
        revision=revision,
        suite=suite,
        seed=seed,
        requested_target=target,
        origin=origin,
        options=options,
        is_partial=options.is_partial,
        against=against,
        needs=needs,
        priority=priority,
        accepted=list(accepted),
        submitted_by=submitted_by,
        branch=branch,
        status="queued",
        queue_entry=QueueEntry(attempts_left=attempts),
    )
    session.add(run)
    session.flush()
    return run


def check_room(session: Session) -> None:
    if (session.scalar(select(func.count()).where(Run.status == "queued")) or 0) >= MAX_QUEUED:
        raise QueueFullError(f"the queue is at its limit of {MAX_QUEUED:,} jobs; try again later")


def default_seed(suite: str) -> int:
    return secrets.randbelow(1 << 31) if suite_named(suite).fresh_seed else 0


def needs_of(placement: Placement, target: str | None) -> str:
    """A named target gets its run even if the arrays do not suit it, and the run then says so."""
    config = placement.config
    needs = Needs(**vars(config.requires) if config else {}, sandbox=not placement.is_watched)
    if config and target is None and needs.device == "any":
        needs = replace(needs, device=config.device)
    return json.dumps(to_plain(needs, omit_defaults=True))


def obstacles(requested: str | None, needs: str, target: Target, equipment: Equipment) -> list[str]:
    """What a runner lacks for a job."""
    lacking = from_plain(Needs, json.loads(needs)).unmet_by(target, equipment)
    return lacking if selects(requested, target) else [f"the target {requested}", *lacking]


def next_run(
    session: Session, target: Target, equipment: Equipment, project: str | None
) -> Run | None:
    """Of the queued runs that a runner can take, the oldest with the highest priority."""
    queued = select(Run).where(Run.status == "queued")
    if project is not None:
        queued = queued.where(Run.revision.has(Revision.project.has(Project.name == project)))
    kinds = session.execute(queued.with_only_columns(Run.requested_target, Run.needs).distinct())
    suitable = [
        and_(Run.requested_target == requested, Run.needs == needs)
        for requested, needs in kinds
        if not obstacles(requested, needs, target, equipment)
    ]
    if not suitable:
        return None
    first = queued.with_only_columns(Run.id).where(or_(*suitable))
    return session.get(Run, session.scalar(first.order_by(Run.priority.desc(), Run.id).limit(1)))


def finish(run: Run, status: RunStatus) -> None:
    run.status, run.finished_at = status, now()
    run.queue_entry.lease_ends_at = run.queue_entry.stage = None
    run.review_due = None if run.is_local or run.origin == "import" else "faults"


def cancel(run: Run) -> None:
    """Its runner, if it has one, hears at its next heartbeat."""
    if run.status == "cancelled":
        return
    if run.is_over:
        raise ConflictError(f"run {run.id} is already {run.status}")
    run.queue_entry.lease_key = run.queue_entry.leased_to = None
    finish(run, "cancelled")


def waiting_twins(
    session: Session, revision: Revision, suite: str, against: Against | None
) -> dict[str | None, int]:
    """The submitted runs that are the same and not yet over, by the target that was asked for."""
    query = select(Run).filter_by(revision_id=revision.id, suite=suite, origin="submit")
    runs = session.scalars(query.where(Run.status.in_(("queued", "running"))))
    return {run.requested_target: run.id for run in runs if run.against == against}


def retry(session: Session, run: Run) -> Run:
    """Returns the run to wait for. That is another one if its like has been submitted since."""
    twins = waiting_twins(session, run.revision, run.suite, run.against)
    if run.can_be_retried and (twin := twins.get(run.requested_target)):
        return session.get_one(Run, twin)
    if not run.can_be_retried:
        raise ConflictError("only a submitted run that failed or was cancelled can be retried")
    run.status, run.target, run.finished_at, run.review_due = "queued", None, None, None
    run.queue_entry.attempts_left = ATTEMPTS
    return run
