"""`serve`: the REST API and the dashboard, joined in one app."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from copyhunt.cli.output import err, out
from copyhunt.owners_token import announcing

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
    server, database = make_server(host, port)
    with signing_in(server, database) as link:
        out.print(f"Serving on {server.url}")
        out.print(f"Sign in as its owner: {link}")
        if workers == 1:
            server.run()
        else:
            server.run_workers(f"{__name__}:make_app", workers)


@contextmanager
def signing_in(server: "Server", database: "Database") -> Iterator[str]:
    """Yields the owner's link. Meanwhile this user's commands and clients need no token."""
    from copyhunt.service.api.tokens import owners_token
    from copyhunt.service.settings import read_settings

    token, public_url = owners_token(database), read_settings().public_url.rstrip("/")
    with announcing([server.url, public_url]):
        yield f"{server.url}/sign-in?token={token}"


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
