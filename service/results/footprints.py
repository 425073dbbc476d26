"""What the store knows of the fault behind each alert, and which faults are suppressed."""

from dataclasses import replace

from sqlalchemy import Text, cast, select
from sqlalchemy.orm import Session, undefer

from copyhunt.analysis.counted_reports import evidence_of
from copyhunt.analysis.faults import Footprint, footprint_of
from copyhunt.service.results.reports import load_outline
from copyhunt.service.store.models import Alert

OF_A_FAULT = Alert.kind.in_(("finding", "support"))
SUPPRESSED = Alert.state.in_(("expected", "false_alarm"))


def alert_footprint(alert: Alert) -> Footprint:
    """An alert of release 0.3 has none stored, so it is read from the run that raised it."""
    if alert.footprint:
        return alert.footprint
    if alert.run and alert.run.status == "done":
        report = load_outline(alert.run)
        if finding := next((f for f in report.findings if f.fingerprint == alert.key), None):
            return footprint_of(finding, evidence_of(report))
    return replace(alert.symptoms[0].footprint, is_whole=False)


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
    return tuple(alert_footprint(alert) for alert in alerts if alert.state != "fixed")
