"""Health and metrics."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Literal, get_args

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from sqlalchemy import ColumnElement, func, select

from copyhunt.service.alerts.alerts import ACTIVE
from copyhunt.service.api.access import Reader, Store
from copyhunt.service.documents.base import Model
from copyhunt.service.jobs.fleet import known_runners
from copyhunt.service.store.models import Alert, Message, Run, RunStatus
from copyhunt.service.targets import architecture_of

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
    publish("pending_jobs", "Queued runs", "target", pending)
    targets = [runner.target for runner in runners]
    # At zero, a known architecture is still listed: autoscalers treat a missing line as an error.
    waiting = Counter({architecture_of(target.label, targets): 0 for target in targets})
    for requested, number in pending.items():
        waiting[architecture_of(requested, targets)] += number
    publish("pending_jobs_by_architecture", "Queued runs", "architecture", waiting)
    publish("active_alerts", "Open and acknowledged alerts", "kind", count_by(Alert.kind, ACTIVE))
    seen = {runner.name: runner.seen_at.timestamp() for runner in runners}
    publish("runner_last_seen_seconds", "When it was last heard, in Unix time", "runner", seen)
    unsent = Gauge("copyhunt_unsent_messages", "Notifications not delivered", registry=registry)
    unsent.set(session.scalar(select(func.count()).where(Message.sent_at.is_(None))) or 0)
    description = "The longest that this process has held the store's write lock"
    longest_write = Gauge("copyhunt_longest_write_seconds", description, registry=registry)
    longest_write.set(store.health.longest_write_seconds)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
