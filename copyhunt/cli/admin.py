"""`project` and `token`. They work on the store itself, so they need no token."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from copyhunt.cli.output import AsJson, err, out, print_json, printable
from copyhunt.cli.show import show_table
from copyhunt.git import redact
from copyhunt.runners.config import MAX_BYTES
from copyhunt.text_files import read_text
from copyhunt.wording import counted

project = typer.Typer(no_args_is_help=True, help="Register repositories.")
token = typer.Typer(no_args_is_help=True, help="Make, list and revoke tokens.")


class ScopeName(StrEnum):
    read = "read"
    submit = "submit"
    runner = "runner"
    admin = "admin"


@project.command()
def add(
    name: Annotated[str, typer.Argument(help="What submits will call it.")],
    repo: Annotated[str, typer.Argument(help="A path or URL that the runners can reach too.")],
    config: Annotated[
        Path | None, typer.Option(help="A copyhunt.toml for revisions that have none.")
    ] = None,
    branches: Annotated[
        list[str] | None, typer.Option("--branch", help="A branch to watch, the main one first.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Register a git repository. Runners will execute its code."""
    from copyhunt.service.database import open_database
    from copyhunt.service.projects import add_project, checked_address

    text = read_text(config, MAX_BYTES) if config else None
    address = checked_address(repo)
    with open_database().writing() as session:
        add_project(session, name, address, text, branches or ())
    if as_json:
        print_json({"name": name, "repository": redact(address)})
    else:
        out.print(f"Registered {name}: {redact(address)}")


@project.command()
def watch(
    name: Annotated[str, typer.Argument(help="The project.")],
    branches: Annotated[list[str], typer.Argument(help="The main one first.")],
    as_json: AsJson = False,
) -> None:
    """Set the branches that get nightly runs and alerts."""
    from copyhunt.service.database import open_database
    from copyhunt.service.projects import project_named, watch_branches

    with open_database().writing() as session:
        watch_branches(found := project_named(session, name), branches)
    if as_json:
        print_json({"name": name, "branches": found.watched})
    else:
        out.print(f"{name} watches {', '.join(found.watched)}")


@project.command()
def rename_case(
    name: Annotated[str, typer.Argument(help="The project.")],
    old: Annotated[str, typer.Argument(help="The case's name until now.")],
    new: Annotated[str, typer.Argument(help="Its name from now on.")],
    as_json: AsJson = False,
) -> None:
    """Let a renamed case keep its history."""
    from copyhunt.service import case_history
    from copyhunt.service.database import open_database
    from copyhunt.service.projects import project_named

    with open_database().writing() as session:
        moved = case_history.rename_case(session, project_named(session, name), old, new)
    print_json({"results": moved}) if as_json else out.print(f"Moved {counted(moved, 'result')}.")


@project.command("list")
def list_projects(as_json: AsJson = False) -> None:
    """List the projects."""
    from copyhunt.service.database import open_database
    from copyhunt.service.projects import projects_by_activity

    with open_database().reading() as session:
        rows = [
            {
                "name": p.name,
                "repository": redact(p.repository or ""),
                "branches": " ".join(p.watched),
            }
            for p in projects_by_activity(session)
        ]
    _show_rows("projects", rows, as_json)


@token.command()
def create(
    scope: Annotated[ScopeName, typer.Option(help="What it allows.")],
    name: Annotated[str | None, typer.Option(help="A note of whom it is for.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make a token and print it. Only its hash is kept."""
    from copyhunt.service.database import open_database
    from copyhunt.service.tokens import create_token

    name = name or scope.value
    with open_database().writing() as session:
        secret = create_token(session, scope.value, name)
    if as_json:
        print_json({"name": name, "scope": scope.value, "token": secret})
    else:
        err.print("This token is shown only now:")
        print(secret)


@token.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """List the tokens that have not been revoked."""
    from copyhunt.service.database import open_database
    from copyhunt.service.tokens import live_tokens

    with open_database().reading() as session:
        rows = [
            {"id": t.id, "name": t.name, "scope": t.scope, "created": f"{t.created_at:%Y-%m-%d}"}
            for t in live_tokens(session)
        ]
    _show_rows("tokens", rows, as_json)


@token.command()
def revoke(
    number: Annotated[int, typer.Argument(metavar="ID", help="From `token list`.")],
    as_json: AsJson = False,
) -> None:
    """Make a token useless from now on."""
    from copyhunt.service.database import open_database
    from copyhunt.service.models import Token, now, numbered

    with open_database().writing() as session:
        found = numbered(session, Token, number)
        found.revoked_at = found.revoked_at or now()
    if as_json:
        print_json({"id": number, "name": found.name})
    else:
        out.print(printable(f"Revoked token {number}: {found.name}"))


def _show_rows(name: str, rows: Sequence[Mapping[str, object]], as_json: bool) -> None:
    if as_json:
        print_json({name: rows})
    elif rows:
        show_table([key.capitalize() for key in rows[0]], [[*map(str, r.values())] for r in rows])
    else:
        out.print(f"There are no {name}.")
