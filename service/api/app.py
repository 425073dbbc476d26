"""Assembles the REST API."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import OperationalError
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from copyhunt import __version__
from copyhunt.service.alerts.notifications import check_addresses
from copyhunt.service.api.background_tasks import background_tasks
from copyhunt.service.api.body_limit import BodyLimit
from copyhunt.service.api.report_bodies import body_schemas
from copyhunt.service.api.routes import ROUTERS
from copyhunt.service.errors import status_of
from copyhunt.service.jobs.lease_keeper import LeaseKeeper
from copyhunt.service.settings import Settings
from copyhunt.service.store.database import Database
from copyhunt.service.store.health import StoreError
from copyhunt.support.errors import InputError


def create_app(database: Database, settings: Settings) -> FastAPI:
    check_addresses(settings)
    # FastAPI's documentation pages load their scripts from another host.
    app = FastAPI(
        title="copyhunt", version=__version__, docs_url=None, redoc_url=None, lifespan=_lifespan
    )
    app.state.database, app.state.settings = database, settings
    app.state.lease_keeper = LeaseKeeper(database, settings.lease_seconds)
    for router in ROUTERS:
        app.include_router(router)
    app.add_middleware(BodyLimit)
    app.add_middleware(_NeverCached)
    app.openapi = cache(partial(_openapi, app))  # type: ignore[method-assign]
    if hosts := settings.allowed_hosts.replace(",", " ").split():
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=[*hosts, "127.0.0.1", "localhost"])

    @app.exception_handler(InputError)
    def refuse(request: Request, error: InputError) -> JSONResponse:
        place = ["query" if request.method == "GET" else "body", *filter(None, [error.field])]
        return _refusal(status_of(error), str(error), place)

    @app.exception_handler(413)
    def refuse_large(request: Request, error: HTTPException) -> JSONResponse:
        return _refusal(413, error.detail, ["body"])

    @app.exception_handler(RequestValidationError)
    def refuse_malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        # Without the input, which FastAPI would echo: it may be huge, or not valid JSON.
        detail = [{"loc": item["loc"], "msg": _message(item)} for item in error.errors()[:20]]
        return JSONResponse({"detail": detail}, 422)

    @app.exception_handler(OperationalError)
    def ask_to_retry(request: Request, error: OperationalError) -> JSONResponse:
        return _refusal(503, StoreError(error).public_message, ["service"], {"Retry-After": "5"})

    @app.exception_handler(ClientDisconnect)
    def let_go(request: Request, error: ClientDisconnect) -> JSONResponse:
        return _refusal(400, "the body was cut off", ["body"])

    return app


class _NeverCached:
    """Or Back would show a private page after signing out, and a proxy might keep it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start" and not scope["path"].startswith(
                "/static/"
            ):
                MutableHeaders(scope=message).setdefault("Cache-Control", "no-store")
            await send(message)

        await self._app(scope, receive, marked)


def _openapi(app: FastAPI) -> dict[str, Any]:
    description = FastAPI.openapi(app)
    description["components"]["schemas"] = body_schemas() | description["components"]["schemas"]
    return description


def _refusal(
    status: int, message: str, place: list[str], headers: dict[str, str] | None = None
) -> JSONResponse:
    return JSONResponse({"detail": [{"loc": place, "msg": message}]}, status, headers)


def _message(problem: dict[str, Any]) -> str:
    cause = problem["ctx"]["error"] if problem["msg"] == "JSON decode error" else None
    unknown = str(problem["loc"][-1])[:80] if problem["type"] == "extra_forbidden" else None
    return ": ".join(filter(None, (unknown, problem["msg"], cause)))


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    with background_tasks(app.state.database, app.state.settings, app.state.lease_keeper):
        yield
