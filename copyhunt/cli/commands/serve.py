"""`serve`: the REST API and the dashboard, joined in one app."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from copyhunt.cli.output import err, out

if TYPE_CHECKING:
    from fastapi import FastAPI

    from copyhunt.service.api.server import Server
    from copyhunt.service.store.database import Database

LOOPBACK, DEFAULT_PORT = "127.0.0.1", 8000

_LAST_TRIES_SECONDS = 30


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = LOOPBACK,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = DEFAULT_PORT,
    workers: Annotated[int, typer.Option(min=1, max=64, help="Server processes.")] = 1,
) -> None:
    """Serve the REST API and the dashboard."""
    from copyhunt.service.api.tokens import create_first_admin_token

    server, database = make_server(host, port)
    with database.writing() as session:
        token = create_first_admin_token(session)
    out.print(f"Serving on {server.url}")
    if token:
        out.print(f"Admin token, shown only now: {token}")
        out.print(f"Sign in: {server.url}/sign-in?token={token}")
    if workers == 1:
        server.run()
    else:
        server.run_workers(f"{__name__}:make_app", workers)


def make_app() -> "FastAPI":
    from copyhunt.dashboards import add_dashboard
    from copyhunt.service.api.app import create_app
    from copyhunt.service.api.server import tune_process
    from copyhunt.service.settings import read_settings
    from copyhunt.service.store.database import Database

    settings = read_settings()
    app = create_app(Database(settings.database_url), settings)
    add_dashboard(app)
    tune_process()
    return app


def make_server(host: str, port: int) -> tuple["Server", "Database"]:
    from copyhunt.service.api.server import Server

    app = make_app()
    return Server(app, host, port), app.state.database


@contextmanager
def own_service(purpose: str) -> Iterator[tuple[str, str]]:
    """Serves this host's store for a while. Yields its URL and a runner's token."""
    from copyhunt.service.alerts import notifications
    from copyhunt.service.api.tokens import temporary_token
    from copyhunt.service.settings import read_settings

    server, database = make_server(LOOPBACK, 0)
    try:
        with temporary_token(database, "runner", purpose) as token, server.in_background():
            yield server.url, token
    finally:  # no service may be left to send them
        settings, end = read_settings(), time.monotonic() + _LAST_TRIES_SECONDS
        notifications.compose(database, settings, wait_for_hunts=False)
        while (left := notifications.send_due(database, settings)) and time.monotonic() < end:
            time.sleep(1)
        if left:
            err.print("A notification could not be sent. It will be tried again next time.")
