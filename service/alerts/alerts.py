"""Raises alerts and changes their states."""

from sqlalchemy import Select, select
from sqlalchemy.orm import Session, object_session

from copyhunt.service.hunts import hunts
from copyhunt.service.store.models import Alert, AlertState, Note, Project

ACTIVE = Alert.state.in_(("open", "acknowledged"))
STANDING = Alert.state != "fixed"
MAX_NOTE_LENGTH = 10_000


def raise_once(session: Session, alert: Alert) -> None:
    """For trouble that has no symptom: nothing is added while its like stands."""
    alike = {key: getattr(alert, key) for key in ("project_id", "branch", "target", "kind", "key")}
    if session.scalar(select(Alert.id).filter_by(**alike).where(STANDING)) is None:
        session.add(alert)


def close_alike(session: Session, why: str, **alike: object) -> None:
    for alert in session.scalars(select(Alert).filter_by(**alike).where(STANDING)).all():
        mark_fixed(alert, why)


def mark_fixed(alert: Alert, why: str) -> None:
    alert.state = "fixed"
    add_note(alert, Note(author="copyhunt", state="fixed", text=why))


def add_note(alert: Alert, note: Note) -> None:
    """Without reading the earlier ones, since one review may add to thousands of alerts."""
    session = object_session(alert)
    assert session is not None
    note.alert_id = alert.id
    session.add(note)
    session.expire(alert, ["notes"])


def triage(
    session: Session, alert: Alert, author: str, state: AlertState | None, text: str
) -> None:
    is_change = state not in (None, alert.state)
    if is_change or text:
        alert.notes.append(Note(author=author, state=state if is_change else None, text=text))
    alert.state = state or alert.state
    hunt = alert.hunt
    is_wanted = session.scalar(select(Alert.id).where(Alert.hunt_id == alert.hunt_id, ACTIVE))
    if hunt and hunt.status == "running" and state in ("expected", "false_alarm") and not is_wanted:
        hunts.cancel(hunt)


def alerts_of(project: Project) -> Select[Alert]:
    """With those of hosts, which concern every project."""
    return select(Alert).where((Alert.project_id == project.id) | Alert.project_id.is_(None))
