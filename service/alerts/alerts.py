"""Raises alerts and changes their states."""

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from copyhunt.model.alerts import ACTIVE_STATES, FAULT_KINDS, SUPPRESSING_STATES
from copyhunt.service.hunts import hunts
from copyhunt.service.results.footprints import alerts_on
from copyhunt.service.store.models import Alert, AlertState, Branch, Note, Project

ACTIVE = Alert.state.in_(ACTIVE_STATES)
STANDING = Alert.state != "fixed"
MAX_NOTE_LENGTH = 10_000


def raise_once(session: Session, alert: Alert) -> None:
    """For trouble that has no symptom: nothing is added while its like stands."""
    alike = {key: getattr(alert, key) for key in ("project_id", "branch", "target", "kind", "key")}
    if session.scalar(select(Alert.id).filter_by(**alike).where(STANDING)) is None:
        session.add(alert)


def close_alike(session: Session, why: str, **alike: object) -> None:
    for alert in session.scalars(select(Alert).filter_by(**alike).where(STANDING)).all():
        _mark_fixed(alert, why)


def close_those_of_gone_branches(session: Session, project_id: int) -> None:
    watched = select(Branch.name).filter_by(project_id=project_id)
    gone = select(Alert).filter_by(project_id=project_id).where(Alert.branch.not_in(watched))
    for alert in session.scalars(gone.where(STANDING, Alert.branch.is_not(None))).all():
        _mark_fixed(alert, "Its branch has been deleted, or is no longer watched.")


def triage(
    session: Session, alert: Alert, author: str, state: AlertState | None, text: str
) -> None:
    """A suppression holds on every branch and target, so the fault's other alerts follow it."""
    if state is None or state == alert.state:
        if text:
            alert.notes.append(Note(author=author, state=None, text=text))
        return
    changed = {alert: text} | dict.fromkeys(
        _followers(session, alert, state), f"It is the fault of alert {alert.id}."
    )
    was_suppressed = alert.state in SUPPRESSING_STATES
    for each, note in changed.items():
        each.state = state
        each.notes.append(Note(author=author, state=state, text=note))
    for hunt in {each.hunt for each in changed if each.hunt}:
        is_wanted = session.scalar(select(Alert.id).where(Alert.hunt_id == hunt.id, ACTIVE))
        if hunt.status == "running" and state in SUPPRESSING_STATES and not is_wanted:
            hunts.cancel(hunt)
        elif hunt.status == "cancelled" and was_suppressed and is_wanted:
            hunts.resume(session, hunt)


def _followers(session: Session, alert: Alert, state: AlertState) -> list[Alert]:
    """The alerts whose cases all gain or lose their suppression with this one's."""
    moves = [(ACTIVE_STATES, SUPPRESSING_STATES), (SUPPRESSING_STATES, ACTIVE_STATES)]
    old_states = next((old for old, new in moves if alert.state in old and state in new), ())
    if alert.kind not in FAULT_KINDS or alert.project_id is None:
        return []
    named = (alerts_on(session, alert.project_id, key) for key in alert.fault.fingerprints)
    return [
        other
        for other in dict.fromkeys(each for alerts in named for each in alerts)
        if (other.branch, other.target) != (alert.branch, alert.target)
        and other.state in old_states
        and other.fault.required_cases <= alert.fault.all_cases
    ]


def _mark_fixed(alert: Alert, why: str) -> None:
    alert.state = "fixed"
    alert.notes.append(Note(author="copyhunt", state="fixed", text=why))


def alerts_of(project: Project) -> Select[Alert]:
    """With those of hosts, which concern every project."""
    return select(Alert).where((Alert.project_id == project.id) | Alert.project_id.is_(None))
