"""What runners call: claim a job, keep it, and report on it or give it back."""

from typing import Annotated

from fastapi import APIRouter, Path, Response
from pydantic import BaseModel, Field

from copyhunt.job import Lease, Stage
from copyhunt.report import Report, Target
from copyhunt.service import queue
from copyhunt.service.access import Configured, RunnerToken, Store

router = APIRouter(prefix="/api/v1/leases", tags=["runners"])

Key = Annotated[str, Path(pattern="^[0-9a-f]{32}$")]
Name = Annotated[str, Field(pattern=r"^[^\x00]{1,200}$")]


class Claim(BaseModel):
    runner: Name
    target: Target
    project: Name | None = None


class Release(BaseModel):
    error: str | None = Field(default=None, max_length=2000)


@router.post("", response_model=Lease, responses={204: {"description": "No job suits this runner"}})
def claim_job(
    claim: Claim, token: RunnerToken, store: Store, settings: Configured
) -> Lease | Response:
    with store.writing() as session:
        run = queue.next_run(session, claim.runner, claim.target, claim.project)
        if run is None:
            return Response(status_code=204)
        return queue.lease(session, run, claim.target, token.id, settings.lease_seconds)


@router.post("/{key}/heartbeat", status_code=204)
def keep_lease(
    key: Key, stage: Stage, token: RunnerToken, store: Store, settings: Configured
) -> None:
    with store.writing() as session:
        queue.renew(queue.leased_run(session, key, token.id), stage, settings.lease_seconds)


@router.post("/{key}/report", status_code=204)
def report_run(key: Key, report: Report, token: RunnerToken, store: Store) -> None:
    with store.writing() as session:
        queue.complete(session, queue.leased_run(session, key, token.id), report)


@router.post("/{key}/release", status_code=204)
def release_job(key: Key, release: Release, token: RunnerToken, store: Store) -> None:
    with store.writing() as session:
        error = release.error and release.error.replace("\0", "")
        queue.release(queue.leased_run(session, key, token.id), error)
