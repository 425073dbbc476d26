"""The runners, and what `copyhunt nightly` calls."""

from datetime import datetime

from copyhunt.model.job import Equipment
from copyhunt.model.report import Target
from copyhunt.service import nights
from copyhunt.service.alerts.reviews import review_faults, review_speed
from copyhunt.service.api.access import Reader, RunnerToken, Store
from copyhunt.service.api.routes.common import api_router
from copyhunt.service.documents.base import Model
from copyhunt.service.documents.runs import RunList
from copyhunt.service.jobs.fleet import known_runners, waiting_by_architecture

router = api_router("runners")


class RunnerDocument(Model):
    name: str
    target: Target
    equipment: Equipment
    refusal: str | None  # why it is given no jobs
    seen_at: datetime


class RunnerList(Model):
    runners: list[RunnerDocument]


@router.get("/runners")
def list_runners(session: Reader) -> RunnerList:
    return RunnerList.model_validate({"runners": known_runners(session)})


@router.get("/queue")
def count_waiting(session: Reader) -> dict[str, int]:
    """The queued runs for each architecture, for an autoscaler."""
    return waiting_by_architecture(session)


@router.post("/nights/start")
def start_night(request: nights.NightRequest, token: RunnerToken, store: Store) -> RunList:
    """Fetches the watched branches, and queues their tips for a host's targets."""
    return nights.start_night(store, request, token.id)


@router.post("/nights/end")
def end_night(request: nights.NightEnd, token: RunnerToken, store: Store) -> nights.NightDigest:
    """Answers with the night's digest."""
    review_faults(store)
    review_speed(store)
    return nights.end_night(store, request.host, token.id)
