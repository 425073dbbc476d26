"""Listing and triaging alerts."""

from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import Form, Response
from sqlalchemy.orm import Session, undefer

from copyhunt.dashboards.routing import go_to, page_router
from copyhunt.dashboards.tables import Column, View, stored_table
from copyhunt.dashboards.visit import Visit, Writer
from copyhunt.service.alerts.alerts import ACTIVE, MAX_NOTE_LENGTH, alerts_of, triage
from copyhunt.service.alerts.reviews import review_faults
from copyhunt.service.api.access import Store
from copyhunt.service.hunts.blames import blamed_titles
from copyhunt.service.projects.ancestry import is_aside
from copyhunt.service.projects.revisions import revisions_named
from copyhunt.service.store.models import Alert, AlertState, Revision, numbered

router = page_router()

_SUSPECTS_SHOWN = 3
_COLUMNS: list[Column[Alert]] = [
    Column("id", lambda alert: alert.id, Alert.id),
    Column("title", lambda alert: alert.title, Alert.title, is_searched=True),
    Column("kind", lambda alert: alert.kind, Alert.kind),
    Column("state", lambda alert: alert.state, Alert.state),
    Column("branch", lambda alert: alert.branch, Alert.branch, is_searched=True),
    Column("target", lambda alert: alert.target, Alert.target, is_searched=True),
    Column("commits", lambda alert: " ".join(alert.culprits), is_searched=True),
    Column(
        "commit_titles", lambda alert: blamed_titles(alert.hunt, alert.causes), is_searched=True
    ),
    Column("brought_in_by", lambda a: " ".join(a.suspects) if a.within else "", is_searched=True),
    Column("created_at", lambda alert: alert.created_at.isoformat(), Alert.created_at),
]


def suspects_of(session: Session, alerts: Sequence[Alert]) -> dict[Alert, list[Revision]]:
    return {
        alert: revisions_named(session, alert.project, names[:_SUSPECTS_SHOWN])
        for alert in alerts
        if alert.project and (names := alert.suspects)
    }


@router.get("/alerts")
def alerts_page(
    visit: Visit,
    view: View,
    project: str | None = None,
    state: Literal[AlertState, "active", ""] = "",
) -> Response:
    if not (shown := visit.project(project)):
        return visit.show("empty.html", None)
    query = alerts_of(shown).options(undefer(Alert.symptoms))
    if state:
        query = query.where(ACTIVE if state == "active" else Alert.state == state)
    table = stored_table("alerts", visit.session, query, _COLUMNS, view)
    suspects = {} if view.format else suspects_of(visit.session, table.rows)
    return visit.show("alerts.html", shown, table=table, suspects=suspects)


@router.get("/alerts/{alert_id}")
def alert_page(visit: Visit, alert_id: int) -> Response:
    alert = numbered(visit.session, Alert, alert_id)
    suspects = suspects_of(visit.session, [alert])
    is_off_main = alert.run is not None and is_aside(visit.session, alert.run.revision)
    return visit.show(
        "alert.html",
        alert.project or visit.project(None),
        alert=alert,
        suspects=suspects,
        history_tip=alert.branch if is_off_main else None,
    )


@router.post("/alerts/{alert_id}/triage")
def triage_alert(
    token: Writer,
    store: Store,
    alert_id: int,
    state: Annotated[AlertState | None, Form()] = None,
    seen_state: Annotated[str, Form()] = "",
    note: Annotated[str, Form(max_length=MAX_NOTE_LENGTH)] = "",
) -> Response:
    with store.writing() as session:
        text = note.strip().replace("\r\n", "\n")
        # A note alone must not undo a change that was made while the page was open.
        chosen = None if state == seen_state else state
        triage(session, numbered(session, Alert, alert_id), token.name, chosen, text)
    review_faults(store)  # a hunt may have been resumed
    return go_to(f"/alerts/{alert_id}")
