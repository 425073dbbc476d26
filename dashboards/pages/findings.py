"""One finding, and where else it was seen."""

from fastapi import Response
from sqlalchemy import func, select

from copyhunt.dashboards.figures.buffer import buffer_picture
from copyhunt.dashboards.pages.alerts import suspects_of
from copyhunt.dashboards.pages.runs import RUN_COLUMNS, runs_of
from copyhunt.dashboards.routing import page_router
from copyhunt.dashboards.tables import View, stored_table
from copyhunt.dashboards.visit import Visit
from copyhunt.service.errors import NotFoundError
from copyhunt.service.results.footprints import alerts_on
from copyhunt.service.store.models import Run, StoredFinding, numbered

router = page_router()


@router.get("/runs/{run_id}/findings/{fingerprint:path}")
def finding_page(visit: Visit, view: View, run_id: int, fingerprint: str) -> Response:
    session = visit.session
    run = numbered(session, Run, run_id)
    stored = session.scalar(select(StoredFinding).filter_by(run_id=run.id, fingerprint=fingerprint))
    if stored is None:
        raise NotFoundError(f"run {run_id} has no such finding")
    finding, project = stored.finding, run.revision.project
    sightings = runs_of(project).join(Run.findings).where(StoredFinding.fingerprint == fingerprint)
    by_target = sightings.with_only_columns(Run.target, func.count(Run.revision_id.distinct()))
    alerts = alerts_on(session, project.id, fingerprint)
    return visit.show(
        "finding.html",
        project,
        run=run,
        finding=finding,
        picture=buffer_picture(finding),
        alerts=alerts,
        suspects=suspects_of(session, alerts),
        targets=session.execute(by_target.group_by(Run.target).order_by(Run.target)).all(),
        table=stored_table("runs", session, sightings, RUN_COLUMNS, view),
    )
