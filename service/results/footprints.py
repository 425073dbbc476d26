"""What the store knows of the fault behind each alert, and which faults are suppressed."""

from sqlalchemy import Text, cast, select
from sqlalchemy.orm import Session

from copyhunt.analysis.evidence import evidence_of
from copyhunt.analysis.faults import Footprint, footprints_in, suppressed_cases
from copyhunt.model.alerts import FAULT_KINDS, SUPPRESSING_STATES
from copyhunt.model.report import Report
from copyhunt.service.projects.ancestry import WHOLE, runs_along
from copyhunt.service.results.reports import session_of
from copyhunt.service.store.models import Alert, Branch, Run

OF_A_FAULT = Alert.kind.in_(FAULT_KINDS)
SUPPRESSED = Alert.state.in_(SUPPRESSING_STATES)


def alerts_on(session: Session, project_id: int, fingerprint: str) -> list[Alert]:
    """Also those that were raised when the fault's line read otherwise."""
    is_alias = cast(Alert.footprint, Text).contains(f'"{fingerprint}"', autoescape=True)
    query = select(Alert).filter_by(project_id=project_id).where(OF_A_FAULT)
    return list(
        session.scalars(query.where((Alert.key == fingerprint) | is_alias).order_by(Alert.id))
    )


def latest_sighting(alert: Alert, first: Run) -> tuple[Run, str]:
    """The run and the fingerprint that show an alert's fault where it is now."""
    session = session_of(first)
    branch = session.get(Branch, (alert.project_id, alert.branch))
    if branch is None or alert.state == "fixed":
        return first, alert.key
    name = alert.fault.fingerprints[-1]
    shows_it = (*WHOLE, Run.target == alert.target, Run.findings.any(fingerprint=name))
    newest = next(runs_along(session, branch.tip, *shows_it), None)
    return (newest[0], name) if newest else (first, alert.key)


def suppressions(session: Session, project_id: int) -> dict[int, Footprint]:
    """By alert, the faults that were called expected or a false alarm, on any branch and target."""
    query = select(Alert.id, Alert.footprint).filter_by(project_id=project_id)
    rows = session.execute(query.where(OF_A_FAULT, SUPPRESSED))
    return {number: footprint for number, footprint in rows if footprint}


def suppressed_findings(session: Session, project_id: int, report: Report) -> list[str]:
    """The fingerprints of those that are suppressed in all of their cases."""
    if not (known := list(suppressions(session, project_id).values())):
        return []
    seen = footprints_in(evidence_of(report))
    covered = suppressed_cases(known, seen, report)
    named = ((each.fingerprints[0], each.required_cases) for each in seen)
    return [key for key, cases in named if key in covered and cases <= covered[key]]
