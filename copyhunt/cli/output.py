"""Exit statuses, JSON and progress bars: what every command's output has in common."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TaskID, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars

from copyhunt.runners.progress import Progress
from copyhunt.support.errors import InputError
from copyhunt.support.text_files import COLOUR_CODE
from copyhunt.wording import stage_words

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

# Markup is off, since case names and commit titles may hold square brackets.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


class Exit(IntEnum):
    CLEAN = 0
    FOUND = 1
    BAD_INPUT = 2
    NOT_CHECKED = 3


def exit_for(outcome: str) -> Exit:
    """From a run's outcome, or a comparison's verdict."""
    if outcome in ("clean", "passed"):
        return Exit.CLEAN
    return Exit.FOUND if outcome in ("faults", "worse") else Exit.NOT_CHECKED


def check_writable(path: Path | None, field: str) -> None:
    """Before the work, which may take minutes."""
    if path and (path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK)):
        raise InputError(f"cannot write {path}", field)


def print_json(document: dict[str, Any]) -> None:
    print(json.dumps(document, allow_nan=False), flush=True)


def answer(document: dict[str, Any], text: str, *, as_json: bool) -> None:
    if as_json:
        print_json(document)
    else:
        out.print(printable(text))


def printable(text: str) -> str:
    """Others' text with nothing that a terminal would obey."""
    return re.sub(COLOUR_CODE + r"|[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)


def fail(message: str, status: Exit, *, as_json: bool) -> NoReturn:
    err.print(f"error: {printable(message)}", style="red")
    if as_json:
        print_json({"error": message})
    sys.exit(status)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """One bar for each stage that is under way. In a log, one line as each stage starts."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    tasks: dict[str, TaskID] = {}
    with Bars(
        *columns, console=err, transient=True, disable=not err.is_terminal, redirect_stdout=False
    ) as bars:

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks and done < total:
                tasks[stage] = bars.add_task(printable(stage_words(stage)))
                if not err.is_terminal:
                    err.print(f"{printable(stage_words(stage))}...")
            if done < total:
                bars.update(tasks[stage], completed=done, total=total)
            elif stage in tasks:
                bars.remove_task(tasks.pop(stage))

        yield show
