"""`upload`: sends a report file to the service."""

import json
from pathlib import Path
from typing import Annotated

import typer

from copyhunt.cli.options import Server
from copyhunt.cli.output import AsJson, answer
from copyhunt.runners.worker.api import Api, token_for
from copyhunt.support.errors import InputError
from copyhunt.support.text_files import read_text
from copyhunt.wording import words

_MAX_REPORT_BYTES = 128 << 20  # twice the service's limit, for UTF-16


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
        run = Api(server, token_for(server, "admin")).post("/reports", body)
        summary = f"Stored as run {run['id']}: {words(run['outcome'])}"
    elif key.isalnum():
        Api(server, token_for(server, "runner")).post(f"/leases/{key}/report", report)
        run, summary = {"status": "done"}, "Its run is done."
    else:
        raise InputError("is needed for a report that belongs to no lease", "project")
    answer(run, summary, as_json=as_json)
