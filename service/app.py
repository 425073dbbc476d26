"""Assembles the REST API."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import DBAPIError

from copyhunt import __version__
from copyhunt.errors import InputError
from copyhunt.service import lease_routes, run_routes, status_routes
from copyhunt.service.body_limit import BodyLimit
from copyhunt.service.database import Database
from copyhunt.service.errors import status_of
from copyhunt.service.queue import expire_leases
from copyhunt.service.settings import Settings

log = logging.getLogger(__name__)


def create_app(database: Database, settings: Settings) -> FastAPI:
    # FastAPI's documentation pages load their scripts from another host.
    app = FastAPI(
        title="copyhunt", version=__version__, docs_url=None, redoc_url=None, lifespan=_lifespan
    )
    app.state.database, app.state.settings = database, settings
    for routes in (run_routes, lease_routes, status_routes):
        app.include_router(routes.router)
    app.add_middleware(BodyLimit)

    @app.exception_handler(InputError)
    def refuse(request: Request, error: InputError) -> JSONResponse:
        place = ["query" if request.method == "GET" else "body", *filter(None, [error.field])]
        return JSONResponse({"detail": [{"loc": place, "msg": str(error)}]}, status_of(error))

    @app.exception_handler(RequestValidationError)
    def refuse_malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        # Without the input, which FastAPI would echo: it may be huge, or not valid JSON.
        detail = [{"loc": item["loc"], "msg": item["msg"]} for item in error.errors()[:20]]
        return JSONResponse({"detail": detail}, 422)

    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    """Takes jobs back from dead runners even while no runner is asking for one."""

    def sweep() -> None:
        try:
            with app.state.database.writing() as session:
                expire_leases(session)
        except DBAPIError:
            log.exception("could not look for ended leases")

    async def sweep_forever() -> None:
        while True:
            await asyncio.sleep(app.state.settings.lease_seconds / 2)
            await asyncio.to_thread(sweep)

    task = asyncio.create_task(sweep_forever())
    yield
    task.cancel()
