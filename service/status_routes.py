"""Health and metrics."""

from typing import get_args

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from sqlalchemy import func, select

from copyhunt.service.access import Reader, Store
from copyhunt.service.models import Run, RunStatus

router = APIRouter(tags=["status"])


@router.get("/healthz")
def health(store: Store) -> dict[str, str]:
    with store.reading() as session:
        session.execute(select(1))
    return {"status": "ok"}


@router.get("/metrics", response_class=Response)
def metrics(session: Reader) -> Response:
    registry = CollectorRegistry()
    runs = Gauge("copyhunt_runs", "Runs in each status", ["status"], registry=registry)
    for status in get_args(RunStatus):
        runs.labels(status).set(
            session.scalar(select(func.count()).where(Run.status == status)) or 0
        )
    pending = Gauge("copyhunt_pending_jobs", "Queued runs", ["target"], registry=registry)
    queued = select(Run.requested_target, func.count()).where(Run.status == "queued")
    for target, number in session.execute(queued.group_by(Run.requested_target)):
        pending.labels(target or "any").set(number)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
