"""`export`: a project's results as rows."""

import json
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from copyhunt.cli.output import check_writable
from copyhunt.output.csv_output import write_csv
from copyhunt.output.report_document import Document
from copyhunt.support.whole_files import writing_whole

ExportFormat = Literal["csv", "jsonl"]


def export(
    project: Annotated[str, typer.Option(help="Whose results.")],
    kind: Annotated[
        ExportFormat | None, typer.Option("--format", help="By default, from --output.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="By default, standard output.")] = None,
    case: Annotated[str | None, typer.Option(help="Only the cases that match this glob.")] = None,
) -> None:
    """Write a project's results, one row for each case of each run."""
    from copyhunt.service.projects.projects import project_named
    from copyhunt.service.results.result_rows import COLUMNS, result_rows
    from copyhunt.service.store.database import open_database

    check_writable(output, "output")
    if kind is None and output and output.suffix == ".jsonl":
        kind = "jsonl"
    with open_database().reading() as session:
        found = project_named(session, project)

        def rows() -> Iterator[Document]:
            after = 0
            while page := result_rows(session, found, case, after, 10_000):
                yield from page
                after = page[-1]["id"]

        with writing_whole(output) if output else nullcontext(sys.stdout) as file:
            if kind == "jsonl":
                file.writelines(f"{json.dumps(row)}\n" for row in rows())
            else:
                write_csv(file, COLUMNS, rows())
