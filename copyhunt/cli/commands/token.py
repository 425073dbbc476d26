"""`token`. It works on the store itself, so it needs no token."""

from typing import Annotated, Literal

import typer

from copyhunt.cli.output import AsJson, answer, err, print_json
from copyhunt.cli.show import show_rows

token = typer.Typer(no_args_is_help=True, help="Make, list and revoke tokens.")

ScopeName = Literal["read", "submit", "runner", "admin"]


@token.command()
def create(
    scope: Annotated[ScopeName, typer.Option(help="What it allows.")],
    name: Annotated[str | None, typer.Option(help="A note of whom it is for.")] = None,
    projects: Annotated[
        list[str] | None, typer.Option("--project", help="Only this project. May be repeated.")
    ] = None,
    days: Annotated[
        float | None, typer.Option(min=0, max=100_000, help="It expires after this long.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a token and print it. Only its hash is kept."""
    from copyhunt.service.api.tokens import create_token
    from copyhunt.service.store.database import open_database

    name = name or scope
    with open_database().writing() as session:
        secret = create_token(session, scope, name, projects or (), days)
    if as_json:
        print_json({"name": name, "scope": scope, "token": secret})
    else:
        err.print("This token is shown only now:")
        print(secret)


@token.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """List the tokens that have not expired or been revoked."""
    from copyhunt.service.api.tokens import live_tokens
    from copyhunt.service.projects.projects import projects_by_activity
    from copyhunt.service.store.database import open_database

    with open_database().reading() as session:
        names = {project.id: project.name for project in projects_by_activity(session)}
        rows = [
            {
                "id": each.id,
                "name": each.name,
                "scope": each.scope,
                "projects": " ".join(names[number] for number in each.project_ids or ()) or "all",
                "created": f"{each.created_at:%Y-%m-%d}",
                "expires": f"{each.expires_at:%Y-%m-%d}" if each.expires_at else "never",
            }
            for each in live_tokens(session)
        ]
    show_rows("tokens", rows, as_json)


@token.command()
def revoke(
    number: Annotated[int, typer.Argument(metavar="ID", help="From `token list`.")],
    as_json: AsJson = False,
) -> None:
    """Make a token useless from now on."""
    from copyhunt.service.store.database import open_database
    from copyhunt.service.store.models import Token, now, numbered

    with open_database().writing() as session:
        found = numbered(session, Token, number)
        found.revoked_at = found.revoked_at or now()
    answer(
        {"id": number, "name": found.name}, f"Revoked token {number}: {found.name}", as_json=as_json
    )
