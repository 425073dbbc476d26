"""Queues the runs that someone asks for, whether by REST or on a page."""

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.config.suites import DEFAULT_SUITE
from copyhunt.model.job import Against, Options
from copyhunt.service.errors import ConflictError
from copyhunt.service.jobs import queue
from copyhunt.service.jobs.fleet import known_targets
from copyhunt.service.projects.commit_order import place, repository_of
from copyhunt.service.projects.projects import project_named
from copyhunt.service.projects.revisions import revision_named
from copyhunt.service.results.run_choice import base_run, suits_as_base
from copyhunt.service.store.database import Database
from copyhunt.service.store.models import Run, StoredWaiver, Submission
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
    waive: list[str] = Field(default=[], max_length=MAX_ACCEPTED)


def submit(
    database: Database,
    request: RunRequest,
    by: str,
    key: Key | None = None,
    *,
    join_waiting: bool = False,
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
    sha = placement.line[0].sha
    branch = (
        None if placement.is_watched else repository_of(project).branch_at(sha, request.revision)
    )

    with database.writing() as session:
        if numbers := _earlier_answer(session, key, request):
            return numbers
        revision = placement.store(session, project)
        against = Against(placement.base[0].sha) if placement.base else None
        waiting = queue.waiting_twins(session, revision, suite, against) if join_waiting else {}
        numbers = []
        for target in chosen or [None]:
            if target in waiting:
                numbers.append(waiting[target])
                continue
            run = queue.enqueue(
                session,
                revision,
                suite,
                target,
                seed=seed,
                options=Options(waived=tuple(request.waive)),
                against=against,
                needs=queue.needs_of(placement, target),
                priority=request.priority,
                accepted=request.accept,
                submitted_by=by,
                branch=branch,
            )
            numbers.append(run.id)
            if branch:
                _cancel_earlier_pushes(session, run)
            if request.waive and against:
                waiver = StoredWaiver(
                    project_id=project.id, run=run, globs=request.waive, author=by
                )
                session.add(waiver)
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
            # Or a flaky failure of its own would look fixed.
            options=Options(repeats_failures=True),
            submitted_by=run.submitted_by,
            needs=run.needs,
            seed=run.seed,
            priority=run.priority,
        )


def _cancel_earlier_pushes(session: Session, run: Run) -> None:
    """Nobody waits for the verdict on a commit that its branch has left behind."""
    alike = {key: getattr(run, key) for key in ("branch", "suite", "requested_target")}
    query = (
        select(Run).filter_by(**alike, status="queued").where(Run.revision_id != run.revision_id)
    )
    of_project = Run.revision.has(project_id=run.revision.project_id)
    for earlier in session.scalars(query.where(of_project)).all():
        queue.cancel(earlier)
        earlier.error = f"{run.branch} has moved on to {run.revision.short_name}, in run {run.id}"


def _earlier_answer(session: Session, key: Key | None, request: RunRequest) -> list[int]:
    earlier = session.get(Submission, key) if key else None
    if earlier and RunRequest(**earlier.request) != request:
        raise ConflictError("was already used for another request", "Idempotency-Key")
    return earlier.run_ids if earlier else []
