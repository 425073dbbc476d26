"""`restore`: fills an empty store from a backup."""

from pathlib import Path
from typing import Annotated

import typer

from copyhunt.cli.commands.backup import show_counts
from copyhunt.cli.output import AsJson


def restore(
    file: Annotated[Path, typer.Argument(help="A backup, or a SQLite store's copyhunt.db.")],
    as_json: AsJson = False,
) -> None:
    """Fill an empty store from a backup. This also moves SQLite to PostgreSQL."""
    from copyhunt.service.store import backup
    from copyhunt.service.store.database import open_database

    show_counts(f"Restored {file}", backup.restore(file, open_database()), as_json)
