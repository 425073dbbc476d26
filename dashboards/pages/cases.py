"""A project's timed cases, and the history of one."""

from functools import cache

from fastapi import Response
from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload, undefer

from copyhunt.analysis.series import Point
from copyhunt.analysis.timings import Summary
from copyhunt.dashboards.figures.history import Mark, history_figure
from copyhunt.dashboards.links import history_links
from copyhunt.dashboards.routing import page_router
from copyhunt.dashboards.tables import Column, View, table_of
from copyhunt.dashboards.visit import Visit
from copyhunt.model.report import Metric
from copyhunt.service.api.routes.common import Limit
from copyhunt.service.projects.revisions import revisions_named
from copyhunt.service.results.case_history import case_history
from copyhunt.service.results.overview import measured_targets
from copyhunt.service.results.reports import load_summaries
from copyhunt.service.results.run_choice import latest_timed_runs
from copyhunt.service.results.series import WINDOW
from copyhunt.service.store.models import Alert, Project, Run

router = page_router()

TIMING_COLUMNS: list[Column[Summary]] = [
    Column("case", lambda timing: timing.case, is_searched=True),
    Column("value", lambda timing: timing.primary.typical),
    Column("call", lambda timing: timing.call.typical),
    Column("unit", lambda timing: timing.unit),
    Column("bytes_moved", lambda timing: timing.bytes_moved),
    Column("bytes_per_second", lambda timing: timing.bandwidth),
    Column("share_of_limit", lambda timing: timing.share_of_limit),
    Column("rounds", lambda timing: timing.call.rounds),
    Column("higher_is_better", lambda timing: timing.higher_is_better),
]
_POINT_COLUMNS: list[Column[Point[Run]]] = [
    Column("position", lambda point: point.run.revision.depth),
    Column("revision", lambda point: point.run.revision.name, is_searched=True),
    Column("title", lambda point: point.run.revision.title, is_searched=True),
    Column("target", lambda point: point.run.target, is_searched=True),
    Column("suite", lambda point: point.run.suite, is_searched=True),
    Column("run", lambda point: point.run.id),
    Column("value", lambda point: point.summary.primary.typical),
    Column("call", lambda point: point.summary.call.typical),
    Column("unit", lambda point: point.summary.unit),
    Column("share_of_limit", lambda point: point.summary.share_of_limit),
    Column("higher_is_better", lambda point: point.summary.higher_is_better),
]
_ALERTS_READ = 200


@router.get("/cases")
def cases_page(visit: Visit, view: View, project: str | None = None, target: str = "") -> Response:
    if not (shown := visit.project(project)):
        return visit.show("empty.html", None)
    runs: dict[str, Run] = {}
    latest = []
    for run in latest_timed_runs(visit.session, shown, target or None):
        own = [summary for summary in load_summaries(run) if summary.case not in runs]
        runs |= {summary.case: run for summary in own}
        latest += own
    links = cache(history_links)
    return visit.show(
        "cases.html",
        shown,
        runs=runs,
        history_link=lambda case: links(runs[case])(case),
        table=table_of("cases", latest, TIMING_COLUMNS, view),
        targets=measured_targets(visit.session, shown),
    )


@router.get("/history")
def history_page(
    visit: Visit,
    view: View,
    case: str,
    project: str | None = None,
    revision: str = "",
    metric: Metric = "device",
    limit: Limit = WINDOW,
) -> Response:
    if not (shown := visit.project(project)):
        return visit.show("empty.html", None)
    every_series = case_history(
        visit.session, shown, case, revision.strip(), None, None, limit, metric
    )
    points = [point for series in every_series for point in series.points]
    points.sort(key=lambda point: (-point.run.revision.depth, -point.run.id))
    marks = _alert_marks(visit.session, shown, case)
    return visit.show(
        "history.html",
        shown,
        case=case,
        metric=metric,
        has_device_times=any(point.summary.device for point in points),
        limit=limit,
        package_changes={
            series.points[index].run.id: changes
            for series in every_series
            for index, changes in series.package_changes.items()
        },
        reruns={number for series in every_series for number in series.reruns},
        superseded={p.run.id for s in every_series if s.is_superseded for p in s.points},
        figure=history_figure(every_series, marks, metric) if every_series else None,
        table=table_of("history", points, _POINT_COLUMNS, view),
    )


def _alert_marks(session: Session, project: Project, case: str) -> list[Mark]:
    """Each stands at its culprit, or else at the revision that showed it."""
    query = select(Alert).filter_by(project_id=project.id).where(Alert.state != "false_alarm")
    query = query.options(selectinload(Alert.hunt), undefer(Alert.symptoms))
    query = query.order_by(Alert.id.desc()).limit(_ALERTS_READ)
    marks = []
    for alert in session.scalars(query).all():
        if any(case in symptom.cases for symptom in alert.symptoms) and alert.run:
            blamed = revisions_named(session, project, alert.suspects[-1:])
            seen_at = alert.hunt.bad if alert.outside and alert.hunt else alert.run.revision
            marks.append(Mark(alert, blamed[0] if blamed else seen_at))
    return marks
