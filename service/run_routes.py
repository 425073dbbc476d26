"""Submitting, reading and comparing runs."""

from typing import Annotated

from fastapi import APIRouter, Header
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy.orm import Session

from copyhunt.report_document import Document
from copyhunt.runners.suites import DEFAULT_SUITE
from copyhunt.service import queue
from copyhunt.service.access import Reader, Store, Submitter
from copyhunt.service.comparisons import compare_revisions
from copyhunt.service.documents import comparison_document, run_document, run_summary
from copyhunt.service.errors import ConflictError
from copyhunt.service.models import Submission
from copyhunt.service.projects import project_named
from copyhunt.service.reports import run_numbered
from copyhunt.service.revisions import commit_named, store_commit
from copyhunt.service.targets import check_target

router = APIRouter(prefix="/api/v1", tags=["runs"])


class RunRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    project: str
    revision: str
    suite: str | None = None
    targets: list[str] | None = Field(default=None, max_length=64)


@router.post("/runs", status_code=202)
def submit_runs(
    request: RunRequest,
    token: Submitter,
    store: Store,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> Document:
    """Queues one run for each target; with none given, for each target that has been seen."""
    key = (token.id, idempotency_key) if idempotency_key else None
    with store.reading() as session:
        if answer := _earlier_answer(session, key, request):
            return answer
        project, known = project_named(session, request.project), queue.known_targets(session)
    suite = DEFAULT_SUITE if request.suite is None else request.suite
    seed = queue.default_seed(suite)
    targets = [check_target(target, known) for target in request.targets or ()]
    chosen: list[str | None] = [*dict.fromkeys(targets or [target.label for target in known])]
    commit = commit_named(project, request.revision)

    with store.writing() as session:
        if answer := _earlier_answer(session, key, request):
            return answer
        revision = store_commit(session, project, commit)
        runs = [queue.enqueue(session, revision, suite, t, seed=seed) for t in chosen or [None]]
        if key:
            ids = [run.id for run in runs]
            session.add(
                Submission(token_id=token.id, key=key[1], request=request.model_dump(), run_ids=ids)
            )
        return {"runs": [run_summary(run) for run in runs]}


@router.get("/runs/{run_id}")
def get_run(run_id: int, session: Reader) -> Document:
    return run_document(run_numbered(session, run_id))


@router.get("/compare")
def compare(
    session: Reader,
    project: str,
    base: str,
    head: str,
    target: str | None = None,
    suite: str | None = None,
) -> Document:
    found = project_named(session, project)
    return comparison_document(compare_revisions(session, found, base, head, target, suite))


def _earlier_answer(
    session: Session, key: tuple[int, str] | None, request: RunRequest
) -> Document | None:
    earlier = session.get(Submission, key) if key else None
    if earlier is None:
        return None
    if earlier.request != request.model_dump():
        raise ConflictError("was already used for another request", "Idempotency-Key")
    return {"runs": [run_summary(run_numbered(session, number)) for number in earlier.run_ids]}
