"""Adds the pages and their files to the service's app."""

from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from copyhunt.dashboards.pages import ROUTERS
from copyhunt.dashboards.routing import error_page


def add_dashboard(app: FastAPI) -> None:
    for router in ROUTERS:
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_api_route("/plotly.min.js", _plotly_script, include_in_schema=False)
    for status in (404, 405):
        app.add_exception_handler(status, _no_such_page)


def _plotly_script() -> Response:
    path = files("plotly") / "package_data" / "plotly.min.js"
    return FileResponse(
        str(path), media_type="text/javascript", headers={"Cache-Control": "max-age=86400"}
    )


async def _no_such_page(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if request.url.path.startswith("/api/"):
        return await http_exception_handler(request, error)
    return error_page(error.status_code, "there is no page at this address")
