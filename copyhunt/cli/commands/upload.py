"""`backup`, `restore` and `upload`: moving results between stores."""

import json
from pathlib import Path
from typing import Annotated

import typer

from copyhunt.cli.options import Server
from copyhunt.cli.output import AsJson, answer, out, print_json, printable
from copyhunt.runners.worker.api import Api, token_from_environment
from copyhunt.support.errors import InputError
from copyhunt.support.text_files import read_text
from copyhunt.wording import counted, words

_MAX_REPORT_BYTES = 128 << 20  # twice the service's limit, for UTF-16


def backup(
    file: Annotated[Path, typer.Argument(help="A new file.")], as_json: AsJson = False
) -> None:
    """Copy the whole store to one file. The service may keep running."""
    from copyhunt.service.store.backup import back_up
    from copyhunt.service.store.database import open_database

    _show_counts(f"Wrote {file}", back_up(open_database(), file), as_json)


def restore(
    file: Annotated[Path, typer.Argument(help="A backup, or a SQLite store's copyhunt.db.")],
    as_json: AsJson = False,
) -> None:
    """Fill an empty store from a backup. This also moves SQLite to PostgreSQL."""
    from copyhunt.service.store import backup
    from copyhunt.service.store.database import open_database

    _show_counts(f"Restored {file}", backup.restore(file, open_database()), as_json)


def upload(
    file: Annotated[Path, typer.Argument(help="From `run --report`, or from a runner's spool.")],
    server: Server,
    project: Annotated[
        str | None, typer.Option(help="Store it as a new run of this project.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Send a report file to the service. Reads its token from COPYHUNT_TOKEN."""
    try:
        content = json.loads(read_text(file, _MAX_REPORT_BYTES))
        report, key = dict(content["report"]), str(content.get("lease", ""))
    except (json.JSONDecodeError, RecursionError, LookupError, TypeError) as error:
        raise InputError(f"{file} is not a report file: {error}") from None
    if project:
        body = {"project": project, "report": report, "partial": content.get("partial", False)}
        run = Api(server, token_from_environment("admin")).post("/reports", body)
        summary = f"Stored as run {run['id']}: {words(run['outcome'])}"
    elif key.isalnum():
        Api(server, token_from_environment("runner")).post(f"/leases/{key}/report", report)
        run, summary = {"status": "done"}, "Its run is done."
    else:
        raise InputError("is needed for a report that belongs to no lease", "project")
    answer(run, summary, as_json=as_json)


def _show_counts(heading: str, counts: dict[str, int], as_json: bool) -> None:
    if as_json:
        print_json({"rows": counts})
    else:
        shown = (
            counted(counts[f"{noun}s"], noun) for noun in ("project", "run", "timing", "alert")
        )
        out.print(printable(f"{heading}: {', '.join(shown)}"))
