"""The routes of the pages."""

from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.routing import APIRoute
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from copyhunt.dashboards.rendering import render
from copyhunt.errors import InputError
from copyhunt.service.access import COOKIE, Reader, Store, authorize
from copyhunt.service.alerts import active_alerts
from copyhunt.service.comparisons import Side, compare_revisions
from copyhunt.service.errors import NotFoundError, status_of
from copyhunt.service.fleet import known_runners, why_stuck
from copyhunt.service.history import history
from copyhunt.service.models import Run, numbered
from copyhunt.service.projects import project_named, projects_by_activity
from copyhunt.service.reports import load_report
from copyhunt.service.revisions import revisions_named

_SUSPECTS_SHOWN = 5


class _PageRoute(APIRoute):
    """Answers a refusal with a page, where the API would answer with JSON."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

        async def handle_refusals(request: Request) -> Response:
            try:
                return await handle(request)
            except InputError as error:
                return render("error.html", status_of(error), message=str(error))
            except RequestValidationError as error:
                problem = error.errors()[0]
                return render("error.html", 422, message=f"{problem['loc'][-1]}: {problem['msg']}")
            except HTTPException as error:
                return render("sign_in.html", error.status_code, message=error.detail)

        return handle_refusals


router = APIRouter(include_in_schema=False, route_class=_PageRoute)


def add_dashboard(app: FastAPI) -> None:
    app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))


@router.get("/")
def revisions_page(
    session: Reader, project: str | None = None, page: Annotated[int, Query(ge=1, le=10**6)] = 1
) -> Response:
    projects = projects_by_activity(session)
    if not projects:
        return render("empty.html")
    shown = project_named(session, project) if project else projects[0]
    listed = history(session, shown, page)
    alerts = [
        (a, revisions_named(session, shown, a.suspects[:_SUSPECTS_SHOWN]))
        for a in active_alerts(session, shown)
    ]
    return render(
        "revisions.html", projects=projects, project=shown, history=listed, page=page, alerts=alerts
    )


@router.get("/compare")
def compare_page(
    session: Reader,
    project: str,
    base: str,
    head: str,
    target: str | None = None,
    suite: str | None = None,
) -> Response:
    # pandas and Plotly are large, and a service that only takes reports never needs them.
    from copyhunt.dashboards.figures import ratio_figure, samples_figure

    found = project_named(session, project)
    comparison = compare_revisions(
        session, Side(found, base.strip()), Side(found, head.strip(), target), suite
    )
    result = comparison.result
    figures = [ratio_figure(result), samples_figure(comparison)] if result.cases else []
    return render(
        "compare.html", base=comparison.base, head=comparison.head, result=result, figures=figures
    )


@router.get("/runs/{run_id}")
def run_page(session: Reader, run_id: int) -> Response:
    run = numbered(session, Run, run_id)
    stuck = why_stuck(run, known_runners(session))
    return render("run.html", run=run, report=load_report(run), stuck=stuck)


@router.get("/runs/{run_id}/findings/{fingerprint}")
def finding_page(session: Reader, run_id: int, fingerprint: str) -> Response:
    run = numbered(session, Run, run_id)
    report = load_report(run)
    for finding in report.findings if report else ():
        if finding.fingerprint == fingerprint:
            return render("finding.html", run=run, finding=finding)
    raise NotFoundError(f"run {run_id} has no such finding")


@router.get("/sign-in")
def sign_in(request: Request, store: Store, token: str | None = None) -> Response:
    authorize(store, token, "read")
    response = RedirectResponse("/", 303)
    is_https = request.url.scheme == "https"
    response.set_cookie(COOKIE, token or "", httponly=True, samesite="lax", secure=is_https)
    return response


@router.get("/plotly.min.js")
def plotly_script() -> Response:
    path = files("plotly") / "package_data" / "plotly.min.js"
    return FileResponse(
        str(path), media_type="text/javascript", headers={"Cache-Control": "max-age=86400"}
    )
