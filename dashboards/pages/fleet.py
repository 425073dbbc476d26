"""The runners, the nights and the queue, of all projects."""

from typing import Literal, get_args

from fastapi import Response
from sqlalchemy import select

from copyhunt.dashboards.pages.runs import RUN_COLUMNS
from copyhunt.dashboards.routing import page_router
from copyhunt.dashboards.tables import View, stored_table
from copyhunt.dashboards.visit import Visit
from copyhunt.service.jobs.fleet import known_runners, why_stuck
from copyhunt.service.store.limits import visible_projects
from copyhunt.service.store.models import Night, Run

router = page_router()

_Status = Literal["queued", "running", "failed", "cancelled"]


@router.get("/fleet")
def fleet_page(
    visit: Visit,
    view: View,
    project: str | None = None,
    status: Literal[_Status, ""] = "",
) -> Response:
    session, statuses = visit.session, [status] if status else get_args(_Status)
    jobs = select(Run).join(Run.revision).where(Run.status.in_(statuses))
    table = stored_table("jobs", session, jobs, RUN_COLUMNS, view)
    runners = known_runners(session)
    nights = select(Night).order_by(Night.host)  # a host's name may hold any project's
    return visit.show(
        "fleet.html",
        visit.project(project),
        runners=runners,
        working={
            run.runner: run for run in session.scalars(select(Run).filter_by(status="running"))
        },
        nights=[] if visible_projects(session) is not None else session.scalars(nights).all(),
        table=table,
        stuck={} if view.format else {run: why_stuck(run, runners) for run in table.rows},
    )
