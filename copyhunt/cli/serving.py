"""`serve`: the REST API and the dashboard, joined in one app."""

from typing import TYPE_CHECKING, Annotated

import typer

from copyhunt.cli.output import out

if TYPE_CHECKING:
    from copyhunt.service.database import Database
    from copyhunt.service.server import Server

LOOPBACK, DEFAULT_PORT = "127.0.0.1", 8000


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = LOOPBACK,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = DEFAULT_PORT,
) -> None:
    """Serve the REST API and the dashboard."""
    from copyhunt.service.tokens import create_first_admin_token

    server, database = make_server(host, port)
    with database.writing() as session:
        token = create_first_admin_token(session)
    out.print(f"Serving on {server.url}")
    if token:
        out.print(f"Admin token, shown only now: {token}")
        out.print(f"Sign in: {server.url}/sign-in?token={token}")
    server.run()


def make_server(host: str, port: int) -> tuple["Server", "Database"]:
    from copyhunt.dashboards import add_dashboard
    from copyhunt.service.app import create_app
    from copyhunt.service.database import Database
    from copyhunt.service.server import Server
    from copyhunt.service.settings import read_settings

    settings = read_settings()
    database = Database(settings.database_url)
    app = create_app(database, settings)
    add_dashboard(app)
    return Server(app, host, port), database
