"""`record`: makes operators of the calls that a command makes."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import tomlkit
import typer

from copyhunt.cli.init.first_file import first_text, project_root
from copyhunt.cli.init.project_layout import guess_subject
from copyhunt.cli.output import AsJson, check_writable, err, out, print_json, printable
from copyhunt.cli.recording.notes import Notes, watch
from copyhunt.cli.recording.operators import Recorded, recorded_operators
from copyhunt.cli.show import show_table
from copyhunt.config.file import FILE_NAME, MAX_BYTES, Config, parse_config
from copyhunt.config.recorded_calls import FOLDER
from copyhunt.support.errors import InputError
from copyhunt.support.text_files import read_text
from copyhunt.support.whole_files import write_whole
from copyhunt.wording import counted


def record(
    command: Annotated[
        list[str], typer.Argument(help="After --: your tests, or any other command.")
    ],
    modules: Annotated[
        list[str], typer.Option("--module", help="The package to watch. May be repeated.")
    ],
    build: Annotated[str | None, typer.Option(help="The command that builds a checkout.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a command, and add an operator for each function of a package that it gives arrays."""
    if bad := [name for name in modules if not all(map(str.isidentifier, name.split(".")))]:
        raise InputError(f"{bad[0]!r} is not the name by which Python imports a package", "module")
    root = project_root(Path())
    path = root / FILE_NAME
    check_writable(path, "repo")
    if path.exists() and build:
        raise InputError(f"applies only to a new {FILE_NAME}", "build")
    text = read_text(path, MAX_BYTES) if path.exists() else None
    config = parse_config(text or "", may_be_empty=True)

    notes = watch(command, modules)
    if notes.notes:
        err.print("Making the chosen calls again...")
    recorded = recorded_operators(notes.notes, config, root)
    if not recorded.operators:
        raise InputError(_why_nothing(notes, recorded, modules))
    text = _first_text(root, modules[0], build, recorded) if text is None else text
    text = _with_operators(text, config, recorded)
    parse_config(text)
    for operator in recorded.operators:
        assert operator.calls and operator.recording
        (root / operator.calls).parent.mkdir(parents=True, exist_ok=True)
        write_whole(root / operator.calls, operator.recording.text)
    write_whole(
        path, text, newline="\r\n" if path.exists() and b"\r\n" in path.read_bytes() else "\n"
    )
    _show(path, recorded, notes.status, as_json=as_json)


def _why_nothing(notes: Notes, recorded: Recorded, modules: list[str]) -> str:
    reason = f"the command called no function of {' or '.join(modules)} with arrays"
    if not notes.saw_import:
        reason = (
            f"the command did not import {' or '.join(modules)}; "
            "if it sets PYTHONPATH, it must keep the old value at the end"
        )
    if recorded.left_out:
        reason = "; ".join(f"{entry}: {why}" for entry, why in list(recorded.left_out.items())[:5])
    status = f" (it exited with {notes.status})" if notes.status else ""
    return f"nothing was recorded{status}: {reason}"


def _first_text(root: Path, module: str, build: str | None, recorded: Recorded) -> str:
    assert recorded.place is not None
    subject = replace(guess_subject(root, f"{module}:any", build, []), entry="", arrays="auto")
    is_ours = os.path.dirname(recorded.place.python) == os.path.dirname(sys.executable)
    return first_text(
        replace(subject, python=subject.python or (None if is_ours else recorded.place.python))
    )


def _with_operators(text: str, config: Config, recorded: Recorded) -> str:
    assert recorded.place is not None
    document = tomlkit.parse(text.removesuffix("\n") + "\n")
    if not config.has_functions:
        document.setdefault("subject", {})["arrays"] = recorded.place.library
        if recorded.place.library == "torch" and config.requires.device == "any":
            document.setdefault("requires", {})["device"] = (
                "gpu" if recorded.place.on_gpu else "host"
            )
    known, text = {each.name for each in config.operators}, tomlkit.dumps(document)
    for operator in recorded.operators:
        if operator.name not in known:
            table = {"name": operator.name, "entry": operator.entry, "calls": operator.calls}
            random = {"random": True} if operator.is_random else {}
            text = f"{text.rstrip()}\n\n{tomlkit.dumps({'operators': [table | random]})}"
    return text.lstrip("\n")


def _show(path: Path, recorded: Recorded, status: int, *, as_json: bool) -> None:
    rows = [
        {
            "name": each.name,
            "entry": each.entry,
            "calls": len(each.recording.calls),
            "random": each.is_random,
        }
        for each in recorded.operators
        if each.recording
    ]
    if as_json:
        print_json(
            {
                "path": str(path),
                "operators": rows,
                "not_recorded": recorded.left_out,
                "command_status": status,
            }
        )
        return
    random = "random, so its values are not compared"
    show_table(
        ("Operator", "Calls", ""),
        [(str(r["name"]), str(r["calls"]), random if r["random"] else "") for r in rows],
    )
    show_table(("Not recorded", "Why"), list(recorded.left_out.items()))
    if status:
        out.print(
            f"The command exited with {status}. Its calls that returned were kept.", style="yellow"
        )
    out.print(printable(f"Wrote {counted(len(rows), 'operator')} to {path} and {FOLDER}/."))
    out.print("Next: `copyhunt run`, and commit those files.")
