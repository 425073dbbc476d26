"""Health and metrics."""

from collections.abc import Mapping
from typing import Any, Literal, get_args

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from sqlalchemy import ColumnElement, func, select

from copyhunt.service.alerts.alerts import ACTIVE
from copyhunt.service.api.access import Reader, Store
from copyhunt.service.documents.base import Model
from copyhunt.service.jobs.fleet import known_runners, waiting_by_architecture
from copyhunt.service.store.models import Alert, AlertKind, Message, Run, RunStatus

router = APIRouter(tags=["status"])


class Health(Model):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
def health(store: Store) -> Health:
    with store.reading() as session:
        session.execute(select(1))
    if problem := store.health.write_problem:
        raise HTTPException(503, [{"loc": ["service"], "msg": problem}])
    return Health()


@router.get("/metrics", response_class=Response)
def metrics(session: Reader, store: Store) -> Response:
    registry, runners = CollectorRegistry(), known_runners(session)

    def publish(name: str, description: str, label: str, values: Mapping[str, float]) -> None:
        gauge = Gauge(f"copyhunt_{name}", description, [label], registry=registry)
        for key, value in values.items():
            gauge.labels(key).set(value)

    def count_by(column: Any, *conditions: ColumnElement[bool]) -> dict[str, int]:
        rows = session.execute(select(column, func.count()).where(*conditions).group_by(column))
        return {key or "any": number for key, number in rows}

    statuses = dict.fromkeys(get_args(RunStatus), 0) | count_by(Run.status)
    publish("runs", "Runs in each status", "status", statuses)
    pending = count_by(Run.requested_target, Run.status == "queued")
    # Each known label is listed at zero too: autoscalers treat a missing line as an error.
    labels = ("any", *(runner.target.label for runner in runners))
    publish("pending_jobs", "Queued runs", "target", dict.fromkeys(labels, 0) | pending)
    waiting = waiting_by_architecture(session)
    publish("pending_jobs_by_architecture", "Queued runs", "architecture", waiting)
    alerts = dict.fromkeys(get_args(AlertKind), 0) | count_by(Alert.kind, ACTIVE)
    publish("active_alerts", "Open and acknowledged alerts", "kind", alerts)
    seen = {runner.name: runner.seen_at.timestamp() for runner in runners}
    publish("runner_last_seen_seconds", "When it was last heard, in Unix time", "runner", seen)
    if store.project_ids is None:  # a message may be of any project
        unsent = Gauge("copyhunt_unsent_messages", "Notifications not delivered", registry=registry)
        unsent.set(session.scalar(select(func.count()).where(Message.sent_at.is_(None))) or 0)
    description = "The longest that this process has held the store's write lock"
    longest_write = Gauge("copyhunt_longest_write_seconds", description, registry=registry)
    longest_write.set(store.health.longest_write_seconds)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
