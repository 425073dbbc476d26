"""Reading and triaging alerts."""

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select

from copyhunt.service.alerts.alerts import MAX_NOTE_LENGTH, triage
from copyhunt.service.alerts.reviews import review_faults
from copyhunt.service.api.access import Reader, Store, Submitter
from copyhunt.service.api.routes.common import Limit, Offset, api_router
from copyhunt.service.documents.alerts import AlertDocument, AlertList
from copyhunt.service.projects.projects import project_named
from copyhunt.service.store.models import Alert, AlertState, numbered

router = api_router("alerts")


class Triage(BaseModel):
    model_config = ConfigDict(extra="forbid")

    state: AlertState | None = None
    note: str = Field(default="", max_length=MAX_NOTE_LENGTH)


@router.get("/alerts")
def list_alerts(
    session: Reader,
    project: str | None = None,
    state: AlertState | None = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> AlertList:
    query = select(Alert).order_by(Alert.id.desc()).limit(limit).offset(offset)
    if project is not None:
        query = query.filter_by(project_id=project_named(session, project).id)
    alerts = session.scalars(query.filter_by(state=state) if state else query)
    return AlertList(alerts=list(map(AlertDocument.model_validate, alerts)))


@router.get("/alerts/{alert_id}")
def get_alert(alert_id: int, session: Reader) -> AlertDocument:
    return AlertDocument.model_validate(numbered(session, Alert, alert_id))


@router.post("/alerts/{alert_id}/triage")
def triage_alert(alert_id: int, request: Triage, token: Submitter, store: Store) -> AlertDocument:
    with store.writing() as session:
        alert = numbered(session, Alert, alert_id)
        triage(session, alert, token.name, request.state, request.note)
        session.flush()
        document = AlertDocument.model_validate(alert)
    review_faults(store)  # a hunt may have been resumed
    return document
