"""The files that `compare` and `submit` write for CI."""

from pathlib import Path
from typing import Annotated

import typer

from copyhunt.cli.output import check_writable
from copyhunt.output.gate_files import junit, markdown
from copyhunt.output.report_document import Document
from copyhunt.support.whole_files import write_whole

MarkdownFile = Annotated[
    Path | None, typer.Option("--markdown", help="Write a pull-request comment here.")
]
JunitFile = Annotated[Path | None, typer.Option("--junit", help="Write JUnit XML here.")]


def check_files(markdown_file: Path | None, junit_file: Path | None) -> None:
    check_writable(markdown_file, "markdown")
    check_writable(junit_file, "junit")


def write_files(
    comparisons: list[Document], dashboard: str, markdown_file: Path | None, junit_file: Path | None
) -> None:
    if markdown_file:
        write_whole(markdown_file, markdown(comparisons, dashboard))
    if junit_file:
        write_whole(junit_file, junit(comparisons).decode())
