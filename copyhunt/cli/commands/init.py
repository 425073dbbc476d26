"""`init`: writes a first copyhunt.toml, or adds an operator to one."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import tomlkit
import typer

from copyhunt.cli.init.declare import Request, declare
from copyhunt.cli.init.entry_search import find_module
from copyhunt.cli.init.example_call import ExampleCall
from copyhunt.cli.init.first_file import first_text, project_root
from copyhunt.cli.init.offers import Offers, find_offers
from copyhunt.cli.init.project_layout import STAND_IN, guess_subject
from copyhunt.cli.options import DeviceName, Python
from copyhunt.cli.output import AsJson, check_writable, out, print_json, printable
from copyhunt.config.file import FILE_NAME, MAX_BYTES, parse_config
from copyhunt.support.errors import InputError
from copyhunt.support.text_files import read_text
from copyhunt.support.whole_files import write_whole

_NEXT = "Next: `copyhunt run`, or `copyhunt compare HEAD~ HEAD`."


def init(
    repo: Annotated[Path, typer.Option(metavar="DIR", help="A git repository.")] = Path(),
    call: Annotated[
        str | None,
        typer.Option(help="One call of your function, such as 'mylib.relu(torch.randn(4, 64))'."),
    ] = None,
    reference: Annotated[
        str | None, typer.Option(help="With --call: a plain version of it, as module:function.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="With --call: the operator's name.")] = None,
    device: DeviceName = None,
    entry: Annotated[
        str | None, typer.Option(help="Your foreach copy, as module:function.")
    ] = None,
    build: Annotated[str | None, typer.Option(help="The command that builds a checkout.")] = None,
    python: Python = None,
    benchmark: Annotated[str | None, typer.Option(help="A command that writes results.")] = None,
    test: Annotated[
        str | None, typer.Option(help="A command to run under compute-sanitizer.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a copyhunt.toml. With no options, it looks for a foreach_copy, or else for tests."""
    root = project_root(repo)
    path, example = root / FILE_NAME, None if call is None else ExampleCall.parse(call)
    if example is None and (reference or name or device):
        raise InputError("--reference, --name and --device need --call")
    if path.exists() and (example is None or entry or build or python or benchmark or test):
        advice = "--call adds an operator to it, and its other keys are edited by hand"
        raise InputError(f"cannot create {path}: File exists; {advice}")
    check_writable(path, "repo")

    offers = Offers()
    if path.exists():
        text = read_text(path, MAX_BYTES)
    else:
        if not (example or entry or benchmark or test or find_module(root)):
            offers = _offers_in(root)
            test, build = offers.test, build or offers.build
        commands = [each for each in (benchmark, test) if each]
        function = example.likely_entry if example and not entry else entry
        subject = guess_subject(root, function, build, commands)
        subject = replace(subject, python=python or subject.python)
        if example:
            subject = replace(subject, entry=entry or "", arrays="auto")
        text = first_text(subject, benchmark, test)
    if example:
        _add_operator(path, text, Request(example, reference, name, device), as_json=as_json)
    else:
        _write_first(path, text, offers, as_json=as_json)


def _offers_in(root: Path) -> Offers:
    """Only a repository that has no code yet gets our own copy to try things on."""
    offers = find_offers(root)
    if offers.has_source and offers.test is None:
        seen = "".join(f", such as {command!r}" for command in offers.benchmarks[:1])
        raise InputError(
            "no tests and no foreach_copy were found: give a command with --test, one call of "
            f"your function with --call, or a benchmark with --benchmark{seen}"
        )
    return offers


def _write_first(path: Path, text: str, offers: Offers, *, as_json: bool) -> None:
    entry = parse_config(text).subject.entry or None
    for number, command in enumerate(offers.benchmarks, 1):
        table = tomlkit.dumps({"benchmarks": [{"name": f"bench{number}", "command": command}]})
        text += (
            "\n# This may be a benchmark. Its output must be a known format, or fit a `pattern`.\n"
        )
        text += "".join(f"# {line}\n" for line in table.splitlines())
    write_whole(path, text)
    if as_json:
        print_json(
            {
                "path": str(path),
                "entry": entry,
                "test": offers.test,
                "benchmarks": offers.benchmarks,
            }
        )
        return
    out.print(printable(f"Wrote {path}:\n\n{text}"))
    if entry == STAND_IN:
        out.print(
            "No foreach_copy was found. Until you change entry, this checks ours, NOT yours.\n"
            "For any other function, delete this file and give one call of it with --call.",
            style="yellow",
        )
    if offers.package:
        command = f"copyhunt record --module {offers.package} -- {offers.test}"
        out.print(printable(f"To check each function that the tests call, also run `{command}`."))
    out.print(_NEXT)


def _add_operator(path: Path, text: str, request: Request, *, as_json: bool) -> None:
    text, draft = declare(path.parent, text, request)
    is_new = not path.exists()
    for function in draft.functions:
        check_writable(function.file, "repo")
    for function in draft.functions:
        function.write()
    has_crlf = not is_new and b"\r\n" in path.read_bytes()
    write_whole(path, text, newline="\r\n" if has_crlf else "\n")

    blank = None if request.reference else draft.functions[-1]
    if as_json:
        document = {
            "path": str(path),
            "entry": parse_config(text).subject.entry or None,
            "operator": draft.table["name"],
            "files": [str(function.file) for function in draft.functions],
            "to_fill_in": blank.address if blank else None,
            "notes": draft.notes,
        }
        print_json(document)
        return
    shown = text if is_new else draft.toml
    out.print(printable(f"{'Wrote' if is_new else 'Added to'} {path}:\n\n{shown}"))
    for function in draft.functions:
        out.print(printable(f"Added to {function.file}:\n\n{function.text.strip()}\n"))
    for note in draft.notes:
        out.print(printable(f"Please check: {note}"), style="yellow")
    if blank:
        advice = (
            f"Next: fill in {blank.name} in {blank.file.name}. Until then, a run is not checked."
        )
        out.print(printable(advice), style="yellow")
    else:
        out.print(_NEXT)
