"""`project add` and `token create`. They work on the store itself, so they need no token."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from copyhunt.cli.output import AsJson, err, out, print_json
from copyhunt.git import redact
from copyhunt.runners.config import MAX_BYTES
from copyhunt.text_files import read_text

project = typer.Typer(no_args_is_help=True, help="Register repositories.")
token = typer.Typer(no_args_is_help=True, help="Make tokens.")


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
    as_json: AsJson = False,
) -> None:
    """Register a git repository. Runners will execute its code."""
    from copyhunt.service.database import open_database
    from copyhunt.service.projects import add_project, checked_address

    text = read_text(config, MAX_BYTES) if config else None
    address = checked_address(repo)
    with open_database().writing() as session:
        add_project(session, name, address, text)
    if as_json:
        print_json({"name": name, "repository": redact(address)})
    else:
        out.print(f"Registered {name}: {redact(address)}")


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
