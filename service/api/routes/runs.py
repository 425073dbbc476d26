"""Submitting, reading and cancelling runs."""

from typing import Annotated

from fastapi import Header, Response
from sqlalchemy import select

from copyhunt.service.alerts.reviews import review_faults
from copyhunt.service.api.access import Admin, Reader, Store, Submitter
from copyhunt.service.api.routes.common import Accept, Limit, Offset, api_router, large
from copyhunt.service.documents.comparisons import GateDocument, gate_document
from copyhunt.service.documents.runs import (
    ListedRun,
    RunDocument,
    RunList,
    listed_run,
    listed_runs,
    run_document,
)
from copyhunt.service.housekeeping.removal import remove_run
from copyhunt.service.jobs import queue
from copyhunt.service.jobs.submitting import RunRequest, submit
from copyhunt.service.projects.projects import project_named
from copyhunt.service.store.models import Revision, Run, RunStatus, numbered

router = api_router("runs")


@router.post("/runs", status_code=202)
def submit_runs(
    request: RunRequest,
    token: Submitter,
    store: Store,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> RunList:
    """Queues one run for each target; with none given, for each target that has been seen."""
    key = (token.id, idempotency_key) if idempotency_key else None
    numbers = submit(store, request, token.name, key)
    with store.reading() as session:
        return RunList(runs=listed_runs(session, [numbered(session, Run, n) for n in numbers]))


@router.get("/runs")
def list_runs(
    session: Reader,
    project: str | None = None,
    status: RunStatus | None = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> RunList:
    query = select(Run).order_by(Run.id.desc()).limit(limit).offset(offset)
    if project is not None:
        project_id = project_named(session, project).id
        query = query.where(Run.revision.has(Revision.project_id == project_id))
    runs = session.scalars(query.filter_by(status=status) if status else query).all()
    return RunList(runs=listed_runs(session, runs))


@router.get("/runs/{run_id}", response_model=RunDocument)
def get_run(run_id: int, session: Reader) -> Response:
    return large(run_document(session, numbered(session, Run, run_id)))


@router.get("/runs/{run_id}/verdict", response_model=GateDocument)
def get_verdict(run_id: int, session: Reader, accept: Accept = ()) -> Response:
    """The run against its merge base."""
    return large(gate_document(session, numbered(session, Run, run_id), accept))


@router.post("/runs/{run_id}/cancel")
def cancel_run(run_id: int, token: Submitter, store: Store) -> ListedRun:
    with store.writing() as session:
        queue.cancel(run := numbered(session, Run, run_id))
        summary = listed_run(session, run)
    review_faults(store)
    return summary


@router.post("/runs/{run_id}/retry")
def retry_run(run_id: int, token: Submitter, store: Store) -> ListedRun:
    with store.writing() as session:
        return listed_run(session, queue.retry(session, numbered(session, Run, run_id)))


@router.delete("/runs/{run_id}", status_code=204)
def delete_run(run_id: int, token: Admin, store: Store) -> None:
    """With its log, findings and timings."""
    remove_run(store, run_id)
