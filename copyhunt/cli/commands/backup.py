"""`backup`: copies the whole store to one file."""

from pathlib import Path
from typing import Annotated

import typer

from copyhunt.cli.output import AsJson, out, print_json, printable
from copyhunt.wording import counted


def backup(
    file: Annotated[Path, typer.Argument(help="A new file.")], as_json: AsJson = False
) -> None:
    """Copy the whole store to one file. The service may keep running."""
    from copyhunt.service.store.backup import back_up
    from copyhunt.service.store.database import open_database

    show_counts(f"Wrote {file}", back_up(open_database(), file), as_json)


def show_counts(heading: str, counts: dict[str, int], as_json: bool) -> None:
    if as_json:
        print_json({"rows": counts})
    else:
        shown = (
            counted(counts[f"{noun}s"], noun) for noun in ("project", "run", "timing", "alert")
        )
        out.print(printable(f"{heading}: {', '.join(shown)}"))
