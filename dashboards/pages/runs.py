"""Listing, showing, cancelling and retrying runs."""

from typing import Annotated, Any, Literal

from fastapi import Form, Response
from sqlalchemy import Select, func, select

from copyhunt.analysis.cast_grid import cast_grid
from copyhunt.dashboards.figures.bandwidth import bandwidth_figure
from copyhunt.dashboards.pages.cases import TIMING_COLUMNS
from copyhunt.dashboards.routing import go_to, page_router
from copyhunt.dashboards.tables import Column, View, stored_table, table_of
from copyhunt.dashboards.visit import Visit, Writer
from copyhunt.model.report import Outcome
from copyhunt.service.alerts.reviews import review_faults
from copyhunt.service.api.access import Store
from copyhunt.service.jobs import queue
from copyhunt.service.jobs.fleet import known_runners, why_stuck
from copyhunt.service.results.footprints import suppressed_findings
from copyhunt.service.results.package_sets import packages_changed
from copyhunt.service.results.peers import peer_summaries
from copyhunt.service.results.reports import load_outline, load_summaries
from copyhunt.service.results.run_choice import natural_base, previous_run
from copyhunt.service.store.models import Probe, Project, Revision, Run, RunStatus, numbered

router = page_router()

_STATE = func.coalesce(Run.outcome, Run.status)
_TARGET = func.coalesce(Run.target, Run.requested_target)
RUN_COLUMNS: list[Column[Run]] = [
    Column("id", lambda run: run.id, Run.id),
    Column("state", lambda run: run.outcome or run.status, _STATE),
    Column("project", lambda run: run.revision.project.name),
    Column("revision", lambda run: run.revision.name, Revision.name, is_searched=True),
    Column("position", lambda run: run.revision.depth, Revision.depth),
    Column("title", lambda run: run.revision.title, Revision.title, is_searched=True),
    Column("target", lambda run: run.shown_target, _TARGET, is_searched=True),
    Column("suite", lambda run: run.suite, Run.suite, is_searched=True),
    Column("origin", lambda run: run.origin, Run.origin),
    Column("priority", lambda run: run.priority, Run.priority),
    Column("runner", lambda run: run.runner, Run.runner, is_searched=True),
    Column("submitted_by", lambda run: run.submitted_by, Run.submitted_by, is_searched=True),
    Column("created_at", lambda run: run.created_at.isoformat(), Run.created_at),
]


def runs_of(project: Project) -> Select[Run]:
    return select(Run).join(Run.revision).where(Revision.project_id == project.id)


@router.get("/runs")
def runs_page(
    visit: Visit,
    view: View,
    project: str | None = None,
    state: Literal[Outcome, RunStatus, ""] = "",
    origin: str = "",
) -> Response:
    if not (shown := visit.project(project)):
        return visit.show("empty.html", None)
    query = runs_of(shown).where(Run.origin == origin) if origin else runs_of(shown)
    query = query.where((Run.outcome == state) | (Run.status == state)) if state else query
    table = stored_table("runs", visit.session, query, RUN_COLUMNS, view)
    return visit.show("runs.html", shown, table=table)


@router.get("/runs/{run_id}")
def run_page(visit: Visit, view: View, run_id: int) -> Response:
    session = visit.session
    run = numbered(session, Run, run_id)
    summaries = load_summaries(run)
    results: dict[str, Any] = {"report": None}
    if run.status == "done":
        report, peers = load_outline(run), peer_summaries(session, run, summaries)
        earlier = natural_base(session, run)
        previous = earlier if run.against else previous_run(session, run)
        results = {
            "report": report,
            "suppressed": suppressed_findings(session, run.revision.project_id, report),
            "grid": cast_grid(report),
            "peers": list(peers),
            "figure": bandwidth_figure(run, summaries, peers),
            "earlier": earlier,
            "previous": previous,
            "changed_packages": packages_changed(previous, run) if previous else {},
        }
    return visit.show(
        "run.html",
        run.revision.project,
        run=run,
        probe=session.get(Probe, run.id),
        stuck=why_stuck(run, known_runners(session)),
        table=table_of("timings", summaries, TIMING_COLUMNS, view),
        **results,
    )


@router.post("/runs/{run_id}/cancel")
def cancel_run(
    token: Writer, store: Store, run_id: int, back: Annotated[str, Form()] = "/"
) -> Response:
    with store.writing() as session:
        queue.cancel(numbered(session, Run, run_id))
    review_faults(store)
    return go_to(back)


@router.post("/runs/{run_id}/retry")
def retry_run(
    token: Writer, store: Store, run_id: int, back: Annotated[str, Form()] = "/"
) -> Response:
    with store.writing() as session:
        waiting = queue.retry(session, numbered(session, Run, run_id))
    return go_to(back if waiting.id == run_id else f"/runs/{waiting.id}")
