"""`import` and `export`."""

import json
import sys
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from copyhunt.cli.output import AsJson, Exit, check_writable, exit_for, out, print_json, printable
from copyhunt.cli.show import show_findings, show_table, styled
from copyhunt.conversion import file_document, findings_of
from copyhunt.errors import InputError
from copyhunt.importers import asv
from copyhunt.importers.formats import read_results
from copyhunt.report_document import Document
from copyhunt.tables import write_csv
from copyhunt.text_files import read_text
from copyhunt.wording import quantity

_MAX_BYTES = 256 << 20


class ExportFormat(StrEnum):
    csv = "csv"
    jsonl = "jsonl"


def import_file(
    file: Annotated[Path, typer.Argument(help="A benchmark tool's results, or a sanitizer's log.")],
    project: Annotated[str | None, typer.Option(help="Where to store it.")] = None,
    rev: Annotated[str | None, typer.Option(help="The revision that was measured.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show it, and store nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Read another tool's file, and store it as one round of a revision."""
    if not dry_run and not (project and rev):
        raise InputError("give --project and --rev to store it, or --dry-run to see it")
    text = read_text(file, _MAX_BYTES)
    try:
        found = read_results(text, asv_units=lambda: _asv_units_beside(file))
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    document = file_document(found)
    if project and rev and not dry_run:
        from copyhunt.service.database import open_database
        from copyhunt.service.imports import store_import

        document |= store_import(open_database(), project, rev, found)
    if as_json:
        print_json(document)
    else:
        rows = [
            (
                m.name,
                m.reason or "" if m.value is None else quantity(m.value, m.unit),
                m.status,
                m.gpu or "",
            )
            for m in found.measurements
        ]
        show_table(("Name", "Value", "Status", "GPU"), rows)
        show_findings("Findings", findings_of(found))
        out.print(styled(document["outcome"]), printable(document["reason"] or ""))
        if "stored" in document:
            done = "Stored in" if document["stored"] else "Nothing new for"
            out.print(f"{done} run {', '.join(map(str, document['runs'])) or 'none'}.")
    is_plain_results = found.log is None and not document["findings"]
    raise typer.Exit(Exit.CLEAN if is_plain_results else exit_for(document["outcome"]))


def export(
    project: Annotated[str, typer.Option(help="Whose results.")],
    kind: Annotated[
        ExportFormat | None, typer.Option("--format", help="By default, from --output.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="By default, standard output.")] = None,
    case: Annotated[str | None, typer.Option(help="Only the case with this name.")] = None,
) -> None:
    """Write a project's results, one row for each case of each run."""
    from copyhunt.service.database import open_database
    from copyhunt.service.projects import project_named
    from copyhunt.service.result_rows import COLUMNS, result_rows

    check_writable(output, "output")
    is_lines = kind == "jsonl" or (
        kind is None and output is not None and output.suffix == ".jsonl"
    )
    with open_database().reading() as session:
        found = project_named(session, project)

        def rows() -> Iterator[Document]:
            after = 0
            while page := result_rows(session, found, case, after, 10_000):
                yield from page
                after = page[-1]["id"]

        with (
            output.open("w", encoding="utf-8", newline="")
            if output
            else nullcontext(sys.stdout) as file
        ):
            if is_lines:
                file.writelines(f"{json.dumps(row)}\n" for row in rows())
            else:
                write_csv(file, COLUMNS, rows())


def _asv_units_beside(file: Path) -> dict[str, str]:
    """asv keeps benchmarks.json one folder above each machine's results."""
    units: dict[str, str] = {}
    folder = file.absolute().parent
    for path in (folder.parent / "benchmarks.json", *folder.glob("*benchmarks.json")):
        with suppress(ValueError, RecursionError):
            units |= asv.units_in(json.loads(read_text(path, _MAX_BYTES)))
    return units
