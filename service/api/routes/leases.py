"""What runners call: claim a job, keep it, and report on it or give it back."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypeVar

from fastapi import Path, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from copyhunt.model.job import PROTOCOL, Equipment, Lease, Stage
from copyhunt.model.report import Report, Target
from copyhunt.service.alerts.reviews import review_faults, review_speed
from copyhunt.service.api.access import Configured, RunnerToken, Store
from copyhunt.service.api.report_bodies import described_as, read_body
from copyhunt.service.api.routes.common import Name, api_router, large
from copyhunt.service.errors import ConflictError
from copyhunt.service.jobs import leases, queue
from copyhunt.service.jobs.fleet import note_runner
from copyhunt.service.results.reports import PackedReport, received
from copyhunt.service.store.database import Database
from copyhunt.service.store.models.fleet import UPGRADE_ADVICE
from copyhunt.support.plain import to_plain

router = api_router("runners")

_Result = TypeVar("_Result")

Key = Annotated[str, Path(pattern="^[0-9a-f]{32}$")]

# A fleet that waits for a long review must not use up the threads that answer heartbeats.
_REVIEWERS = ThreadPoolExecutor(64)


class Claim(BaseModel):
    runner: Name
    target: Target
    project: Name | None = None
    equipment: Equipment = Equipment()
    protocol: int = Field(default=1, ge=1, le=1_000_000)


class Release(BaseModel):
    error: str | None = Field(default=None, max_length=2000)


@router.post(
    "/leases",
    response_model=Lease,
    responses={
        204: {"description": "No job suits this runner"},
        409: {"description": "The runner speaks another protocol"},
    },
)
async def claim_job(
    claim: Claim, token: RunnerToken, store: Store, settings: Configured, request: Request
) -> Response:
    def next_lease() -> Lease | None:
        request.app.state.lease_keeper.sweep()
        with store.writing() as session:
            note_runner(
                session, claim.runner, claim.target, claim.equipment, claim.protocol, claim.project
            )
            if claim.protocol != PROTOCOL:
                return None
            if run := queue.next_run(session, claim.target, claim.equipment, claim.project):
                run.runner = claim.runner
                return leases.lease(session, run, claim.target, token.id, settings.lease_seconds)
        return None

    def lease_after_reviews() -> Lease | None:
        review_faults(store)
        review_speed(store)
        with store.reading() as session:
            has_work = queue.next_run(session, claim.target, claim.equipment, claim.project)
        return next_lease() if has_work else None

    lease = await run_in_threadpool(next_lease)
    if claim.protocol != PROTOCOL:  # only now, so that the fleet's page shows the runner
        raise ConflictError(UPGRADE_ADVICE)
    # A draining runner leaves at a 204, so whatever might queue more work goes first.
    lease = lease or await _in_turn(lease_after_reviews)
    if lease is None:
        return Response(status_code=204)
    return large(to_plain(lease))


@router.post("/leases/{key}/heartbeat", status_code=204)
def keep_lease(
    key: Key, stage: Stage, token: RunnerToken, store: Store, settings: Configured
) -> None:
    with store.writing() as session:
        run = leases.leased_run(session, key, token.id)
        leases.renew(session, run, stage, settings.lease_seconds)


@router.post("/leases/{key}/report", status_code=204, openapi_extra=described_as(Report))
async def report_run(key: Key, token: RunnerToken, store: Store, request: Request) -> None:
    await run_in_threadpool(_check_lease, store, key, token.id)
    packed = await read_body(request, Report, lambda report: PackedReport.of(received(report)))

    def complete() -> None:
        with store.writing() as session:
            run = leases.take_for_report(session, key, token.id)
            leases.complete(session, run, packed)

    await run_in_threadpool(complete)
    await _in_turn(lambda: review_faults(store))


@router.post("/leases/{key}/release", status_code=204)
async def release_job(key: Key, release: Release, token: RunnerToken, store: Store) -> None:
    def take_back() -> None:
        with store.writing() as session:
            leases.release(leases.leased_run(session, key, token.id), release.error)

    await run_in_threadpool(take_back)
    await _in_turn(lambda: review_faults(store))


def _check_lease(store: Database, key: str, token_id: int) -> None:
    with store.reading() as session:
        leases.reportable_run(session, key, token_id)


async def _in_turn(reviewing: Callable[[], _Result]) -> _Result:
    return await asyncio.wrap_future(_REVIEWERS.submit(reviewing))
