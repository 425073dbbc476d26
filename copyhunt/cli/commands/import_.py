"""`import`: reads another tool's file."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from copyhunt.cli.output import AsJson, Exit, exit_for, out, print_json, printable
from copyhunt.cli.show import show_findings, show_table, styled
from copyhunt.home import user_name
from copyhunt.importers import asv
from copyhunt.importers.formats import MAX_FILE_BYTES, read_results
from copyhunt.importers.measurements import Measurement
from copyhunt.importers.options import BenchmarkFormat, ReadOptions
from copyhunt.reporting.imported import file_document, findings_of
from copyhunt.support.errors import InputError
from copyhunt.support.text_files import read_text
from copyhunt.wording import quantity


def _repeatable(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{text} May be repeated.")


NameColumns = Annotated[
    list[str] | None, _repeatable("--name-column", "TITLE", "A column that tells results apart.")
]
ValueColumns = Annotated[
    list[str] | None, _repeatable("--value-column", "TITLE", "A column of measured values.")
]
HigherIsBetter = Annotated[
    list[str] | None, _repeatable("--higher-is-better", "GLOB", "Results that should be high.")
]
LowerIsBetter = Annotated[
    list[str] | None, _repeatable("--lower-is-better", "GLOB", "Results that should be low.")
]


def import_file(
    file: Annotated[Path, typer.Argument(help="A benchmark tool's results, or a sanitizer's log.")],
    project: Annotated[str | None, typer.Option(help="Where to store it.")] = None,
    rev: Annotated[str | None, typer.Option(help="The revision that was measured.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show it, and store nothing.")] = False,
    file_format: Annotated[
        BenchmarkFormat | None,
        typer.Option("--format", metavar="NAME", help="Detected by default."),
    ] = None,
    name_columns: NameColumns = None,
    value_columns: ValueColumns = None,
    unit: Annotated[str | None, typer.Option(help="The unit of values that have none.")] = None,
    higher_is_better: HigherIsBetter = None,
    lower_is_better: LowerIsBetter = None,
    as_json: AsJson = False,
) -> None:
    """Read another tool's file, and store it as one round of a revision."""
    if not dry_run and not (project and rev):
        raise InputError("give --project and --rev to store it, or --dry-run to see it")
    options = ReadOptions(
        format=file_format,
        name_columns=tuple(name_columns or ()),
        value_columns=tuple(value_columns or ()),
        unit=unit,
        higher_is_better=tuple(higher_is_better or ()),
        lower_is_better=tuple(lower_is_better or ()),
    )
    text = read_text(file, MAX_FILE_BYTES)
    try:
        found = read_results(text, options, asv_units=lambda: _asv_units_beside(file))
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    document = file_document(found)
    if project and rev and not dry_run:
        from copyhunt.service.jobs.imports import store_import
        from copyhunt.service.store.database import open_database

        document |= store_import(open_database(), project, rev, found, by=user_name())
    if as_json:
        print_json(document)
    else:
        show_table(("Name", "Value", "Better", "Status", "GPU"), [*map(_row, found.measurements)])
        show_findings("Findings", findings_of(found))
        out.print(styled(document["outcome"]), printable(document["reason"] or ""))
        if "stored" in document:
            done = "Stored in" if document["stored"] else "Nothing new for"
            out.print(f"{done} run {', '.join(map(str, document['runs'])) or 'none'}.")
    is_plain_results = found.log is None and not document["findings"]
    raise typer.Exit(Exit.CLEAN if is_plain_results else exit_for(document["outcome"]))


def _row(result: Measurement) -> tuple[str, ...]:
    if result.value is None:
        value, better = result.reason or "", ""
    else:
        value = quantity(result.value, result.unit)
        better = "higher" if result.higher_is_better else "lower"
    return result.name, value, better, result.status, result.gpu or ""


def _asv_units_beside(file: Path) -> dict[str, str]:
    """asv keeps benchmarks.json one folder above each machine's results."""
    units: dict[str, str] = {}
    folder = file.absolute().parent
    for path in (folder.parent / "benchmarks.json", *folder.glob("*benchmarks.json")):
        with suppress(ValueError, RecursionError):
            units |= asv.units_in(json.loads(read_text(path, MAX_FILE_BYTES)))
    return units
