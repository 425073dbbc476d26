"""`project`. It works on the store itself, so it needs no token."""

from pathlib import Path
from typing import Annotated

import typer

from copyhunt.cli.output import AsJson, answer
from copyhunt.cli.show import show_rows
from copyhunt.runners.workspace.cache_limit import remove_files_of
from copyhunt.runners.workspace.declared_modules import read_with_modules
from copyhunt.support.errors import InputError
from copyhunt.support.masking import redact
from copyhunt.wording import counted

project = typer.Typer(no_args_is_help=True, help="Register, change and remove projects.")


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
    from copyhunt.service.projects.projects import add_project, checked_address
    from copyhunt.service.store.database import open_database

    text = read_with_modules(config) if config else None
    address = checked_address(repo)
    with open_database().writing() as session:
        add_project(session, name, address, text, branches or ())
    answer(
        {"name": name, "repository": redact(address)},
        f"Registered {name}: {redact(address)}",
        as_json=as_json,
    )


@project.command()
def watch(
    name: Annotated[str, typer.Argument(help="The project.")],
    branches: Annotated[list[str], typer.Argument(help="The main one first.")],
    as_json: AsJson = False,
) -> None:
    """Set the branches that get nightly runs and alerts."""
    from copyhunt.service.projects.projects import project_named, watch_branches
    from copyhunt.service.store.database import open_database

    with open_database().writing() as session:
        watch_branches(found := project_named(session, name), branches)
    answer(
        {"name": name, "branches": found.watched},
        f"{name} watches {', '.join(found.watched)}",
        as_json=as_json,
    )


@project.command()
def rename_case(
    name: Annotated[str, typer.Argument(help="The project.")],
    old: Annotated[str, typer.Argument(help="The case's name until now.")],
    new: Annotated[str, typer.Argument(help="Its name from now on.")],
    as_json: AsJson = False,
) -> None:
    """Let a renamed case keep its history."""
    from copyhunt.service.projects.projects import project_named
    from copyhunt.service.results import renaming
    from copyhunt.service.store.database import open_database

    with open_database().writing() as session:
        moved = renaming.rename_case(session, project_named(session, name), old, new)
    answer({"results": moved}, f"Moved {counted(moved, 'result')}.", as_json=as_json)


@project.command()
def rename(
    old: Annotated[str, typer.Argument(help="The project.")],
    new: Annotated[str, typer.Argument(help="Its name from now on.")],
    as_json: AsJson = False,
) -> None:
    """Give a project another name. Its results and tokens stay with it."""
    from copyhunt.service.projects.projects import rename_project
    from copyhunt.service.store.database import open_database

    with open_database().writing() as session:
        rename_project(session, old, new)
    answer({"name": new}, f"Renamed {old} to {new}.", as_json=as_json)


@project.command()
def set_url(
    name: Annotated[str, typer.Argument(help="The project.")],
    repo: Annotated[str, typer.Argument(help="Its repository's new path or URL.")],
    as_json: AsJson = False,
) -> None:
    """Follow a repository that has moved, or has a new password."""
    from copyhunt.service.projects.projects import checked_address, registered_project
    from copyhunt.service.store.database import open_database

    address = checked_address(repo)
    with open_database().writing() as session:
        found = registered_project(session, name)
        old, found.repository = found.repository, address
    if old and old != address:
        remove_files_of(old)
    shown = redact(address)
    answer({"name": name, "repository": shown}, f"{name} is now at {shown}", as_json=as_json)


@project.command()
def remove(
    name: Annotated[str, typer.Argument(help="The project.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do it. It cannot be undone.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete a project with all of its runs, alerts and hunts. Its repository is left alone."""
    from copyhunt.service.housekeeping.removal import remove_project
    from copyhunt.service.projects.projects import project_named
    from copyhunt.service.store.database import open_database

    database = open_database()
    if not yes:
        with database.reading() as session:
            project_named(session, name)
        raise InputError(f"this deletes all results of {name} for good; add --yes to do so")
    if address := remove_project(database, name):
        remove_files_of(address)
    answer({"name": name}, f"Removed {name}.", as_json=as_json)


@project.command("list")
def list_projects(as_json: AsJson = False) -> None:
    """List the projects."""
    from copyhunt.service.projects.projects import projects_by_activity
    from copyhunt.service.store.database import open_database

    with open_database().reading() as session:
        rows = [
            {
                "name": p.name,
                "repository": redact(p.repository or ""),
                "branches": " ".join(p.watched),
            }
            for p in projects_by_activity(session)
        ]
    show_rows("projects", rows, as_json)
