"""Queues the runs that someone asks for, whether by REST or on a page."""

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.config.suites import DEFAULT_SUITE
from copyhunt.model.job import Against, Options
from copyhunt.service.errors import ConflictError
from copyhunt.service.jobs import queue
from copyhunt.service.jobs.fleet import known_targets
from copyhunt.service.projects.commit_order import place
from copyhunt.service.projects.projects import project_named
from copyhunt.service.projects.revisions import revision_named
from copyhunt.service.results.run_choice import base_run, suits_as_base
from copyhunt.service.store.database import Database
from copyhunt.service.store.models import Revision, Run, Submission
from copyhunt.service.targets import check_target

Key = tuple[int, str]  # a token's id and an Idempotency-Key

MAX_ACCEPTED = 100


class RunRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    project: str
    revision: str
    suite: str | None = None
    targets: list[str] | None = Field(default=None, max_length=64)
    priority: int = Field(default=0, ge=-100, le=100)
    base: str | None = None
    compare: bool = False
    accept: list[str] = Field(default=[], max_length=MAX_ACCEPTED)


def submit(
    database: Database, request: RunRequest, key: Key | None = None, *, join_waiting: bool = False
) -> list[int]:
    """One run for each target; with none given, for each target that has been seen.

    With `join_waiting`, a run that is the same and not yet over stands in for a new one.
    """
    with database.reading() as session:
        if numbers := _earlier_answer(session, key, request):
            return numbers
        queue.check_room(session)
        project, known = project_named(session, request.project), known_targets(session)
    suite = DEFAULT_SUITE if request.suite is None else request.suite
    seed = queue.default_seed(suite)
    targets = [check_target(target, known) for target in request.targets or ()]
    chosen: list[str | None] = [*dict.fromkeys(targets or [target.label for target in known])]
    placement = place(project, request.revision, request.base, always_compare=request.compare)

    with database.writing() as session:
        if numbers := _earlier_answer(session, key, request):
            return numbers
        revision = placement.store(session, project)
        against = Against(placement.base[0].sha) if placement.base else None
        waiting = _waiting_runs(session, revision, suite, against) if join_waiting else {}
        numbers = [
            waiting.get(target)
            or queue.enqueue(
                session,
                revision,
                suite,
                target,
                seed=seed,
                against=against,
                needs=queue.needs_of(placement, target),
                priority=request.priority,
                accepted=request.accept,
            ).id
            for target in chosen or [None]
        ]
        if key:
            asked = request.model_dump()
            session.add(Submission(token_id=key[0], key=key[1], request=asked, run_ids=numbers))
        return numbers


def measure_base(session: Session, run: Run) -> None:
    """Only now is the run's exact target known."""
    found = base_run(session, run)
    is_unchecked = found and found.is_over and found.outcome in (None, "not_checked")
    if run.base_name and (found is None or is_unchecked or not suits_as_base(found, run)):
        base = revision_named(session, run.revision.project, run.base_name)
        queue.enqueue(
            session,
            base,
            run.suite,
            run.target,
            origin="base",
            options=Options(
                repeats_failures=True
            ),  # or a flaky failure of its own would look fixed
            needs=run.needs,
            seed=run.seed,
            priority=run.priority,
        )


def _waiting_runs(
    session: Session, revision: Revision, suite: str, against: Against | None
) -> dict[str | None, int]:
    """Their numbers, by the target that was asked for."""
    query = select(Run).filter_by(revision_id=revision.id, suite=suite, origin="submit")
    runs = session.scalars(query.where(Run.status.in_(("queued", "running"))))
    return {run.requested_target: run.id for run in runs if run.against == against}


def _earlier_answer(session: Session, key: Key | None, request: RunRequest) -> list[int]:
    earlier = session.get(Submission, key) if key else None
    if earlier and RunRequest(**earlier.request) != request:
        raise ConflictError("was already used for another request", "Idempotency-Key")
    return earlier.run_ids if earlier else []
