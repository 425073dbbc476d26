"""`import`: reads a sanitizer's log."""

from pathlib import Path
from typing import Annotated

import typer

from copyhunt.analysis.fingerprints import fingerprint
from copyhunt.cli.output import AsJson, exit_for, out, print_json, printable
from copyhunt.cli.show import show_findings, styled
from copyhunt.errors import InputError
from copyhunt.importers.sanitizer_log import is_sanitizer_log, read_sanitizer_log
from copyhunt.plain import to_plain
from copyhunt.report import Fault, Finding, Frame
from copyhunt.text_files import read_text

FORMAT = "compute-sanitizer"
_MAX_BYTES = 256 << 20


def import_file(
    file: Annotated[
        Path, typer.Argument(help="A compute-sanitizer or cuda-memcheck log, text or XML.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Store nothing. Required.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the findings in a sanitizer's log."""
    if not dry_run:
        raise InputError("a log can be shown but not stored: add --dry-run")
    text = read_text(file, _MAX_BYTES)
    if not is_sanitizer_log(text):
        raise InputError(f"{file} is not a log of compute-sanitizer or cuda-memcheck")
    log = read_sanitizer_log(text)
    findings = list(map(_finding, log.faults))
    if as_json:
        print_json(
            {
                "format": FORMAT,
                "outcome": log.outcome,
                "reason": log.problem,
                "findings": to_plain(findings),
                "results": [],  # a sanitizer measures nothing
            }
        )
    else:
        show_findings("Findings", findings)
        out.print(styled(log.outcome), printable(log.problem or ""))
    raise typer.Exit(exit_for(log.outcome))


def _finding(fault: Fault) -> Finding:
    frame = next((frame for frame in fault.stack if frame.file), Frame())
    key = fingerprint(fault.kind, fault.access, fault.stack[:1] or fault.message)
    return Finding(
        **vars(fault), fingerprint=key, detector=FORMAT, file=frame.file, line=frame.line
    )
