"""What the store knows of the fault behind each alert, and which faults are suppressed."""

from sqlalchemy import Text, cast, select
from sqlalchemy.orm import Session, undefer

from copyhunt.analysis.faults import Footprint
from copyhunt.service.store.models import Alert

OF_A_FAULT = Alert.kind.in_(("finding", "support"))
SUPPRESSED = Alert.state.in_(("expected", "false_alarm"))


def alerts_on(session: Session, project_id: int, fingerprint: str) -> list[Alert]:
    """Also those that were raised when the fault's line read otherwise."""
    is_alias = cast(Alert.footprint, Text).contains(f'"{fingerprint}"', autoescape=True)
    query = select(Alert).filter_by(project_id=project_id).where(OF_A_FAULT)
    return list(
        session.scalars(query.where((Alert.key == fingerprint) | is_alias).order_by(Alert.id))
    )


def suppressions(session: Session, project_id: int) -> tuple[Footprint, ...]:
    """The faults that were called expected or a false alarm, on any branch and target."""
    query = select(Alert).filter_by(project_id=project_id).where(OF_A_FAULT, SUPPRESSED)
    alerts = session.scalars(query.options(undefer(Alert.footprint)))
    # A review's draft may have closed one, which the query does not see.
    return tuple(alert.fault for alert in alerts if alert.state != "fixed")
