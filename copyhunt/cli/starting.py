"""`init`: writes a first copyhunt.toml."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from copyhunt.cli.output import AsJson, out, print_json, printable
from copyhunt.errors import InputError
from copyhunt.git import GitError, git, root_of
from copyhunt.runners.config import FILE_NAME, parse_config
from copyhunt.text_files import read_text

_STAND_IN = "copyhunt.kernels:foreach_copy"


def init(
    repo: Annotated[Path, typer.Option(metavar="DIR", help="A git repository.")] = Path(),
    entry: Annotated[
        str | None, typer.Option(help="Your foreach copy, as module:function.")
    ] = None,
    build: Annotated[str | None, typer.Option(help="The command that builds a checkout.")] = None,
    benchmark: Annotated[str | None, typer.Option(help="A command that writes results.")] = None,
    test: Annotated[
        str | None, typer.Option(help="A command to run under compute-sanitizer.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a copyhunt.toml. With no options, it looks for a function named foreach_copy."""
    try:
        root = root_of(repo)
    except GitError as error:
        raise InputError(error.message, "repo") from None
    arrays = None
    if not (entry or benchmark or test):
        entry, arrays = _find_entry(root) or (_STAND_IN, None)
    build = build or ("make" if (root / "Makefile").exists() and entry != _STAND_IN else None)
    tables = {
        "[subject]": {"entry": entry, "arrays": arrays, "build": build},
        "[[benchmarks]]": {"name": benchmark and "main", "command": benchmark},
        "[[tests]]": {"name": test and "main", "command": test},
    }
    text = "\n".join(_table(*table) for table in tables.items() if any(table[1].values()))
    parse_config(text)
    try:
        with (root / FILE_NAME).open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"cannot create {root / FILE_NAME}: {error.strerror}") from None
    if as_json:
        print_json({"path": str(root / FILE_NAME), "entry": entry})
        return
    out.print(printable(f"Wrote {root / FILE_NAME}:\n\n{text}"))
    if entry == _STAND_IN:
        out.print(
            "No foreach_copy was found. Until you change entry, this checks ours, NOT yours.",
            style="yellow",
        )
    out.print("Next: `copyhunt run`, or `copyhunt compare HEAD~ HEAD`.")


def _find_entry(root: Path) -> tuple[str, str | None] | None:
    listed = git("ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.py", cwd=root)
    for name in sorted(filter(None, listed.split("\0")), key=lambda path: path.count("/")):
        module = name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        with suppress(InputError):
            source = read_text(root / name, 1 << 20)
            is_importable = all(map(str.isidentifier, module.split(".")))
            if is_importable and re.search(r"^def foreach_copy\(", source, re.M):
                library = re.search(r"^(?:import|from) (torch|cupy)\b", source, re.M)
                return f"{module}:foreach_copy", library[1] if library else None
    return None


def _table(heading: str, values: dict[str, str | None]) -> str:
    lines = (f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in values.items() if v)
    return f"{heading}\n{''.join(lines)}"
