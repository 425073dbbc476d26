"""The Python that a declaration needs beside it: an adapter, and a reference to fill in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from copyhunt.cli.init.arguments import Arguments
from copyhunt.cli.init.entry_search import source_of
from copyhunt.support.errors import InputError
from copyhunt.support.whole_files import write_whole

_HEADINGS = {
    "checks": '"""The references of the operators in copyhunt.toml."""\n',
    "adapters": '"""Calls that copyhunt.toml cannot describe by itself."""\n',
}


@dataclass(frozen=True)
class NewFunction:
    file: Path
    name: str
    text: str  # which goes at the end of the file

    @property
    def address(self) -> str:
        return f"{self.file.stem}:{self.name}"

    def write(self) -> None:
        before = self.file.read_bytes() if self.file.exists() else b""
        write_whole(self.file, before.decode(errors="surrogateescape") + self.text)


def adapter(
    root: Path, name: str, function: str, imports: Sequence[str], arguments: Arguments
) -> NewFunction:
    return _calling(root, "adapters", f"call_{name}", function, imports, arguments)


def adapted_reference(root: Path, name: str, reference: str, arguments: Arguments) -> NewFunction:
    """A given reference takes the same arguments as the function under test."""
    imports, function = [f"import {reference.partition(':')[0]}"], reference.replace(":", ".")
    return _calling(root, "checks", f"{name}_reference", function, imports, arguments)


def blank_reference(
    root: Path, name: str, function: str, library: str, arguments: Arguments
) -> NewFunction:
    plain, statement = ("PyTorch", "torch") if library == "torch" else ("NumPy", "numpy as np")
    body = [f"# Do what {function} should do, in plain {plain} and for any float dtype."]
    tables = {key: table for key, table in arguments.declared.items() if isinstance(table, dict)}
    if written := [key for key, table in tables.items() if "role" in table]:
        body.append(f"# Write {' and '.join(written)} in place.")
    body.append('raise NotImplementedError("it has not been filled in")')
    return _new_function(root, "checks", name, [f"import {statement}"], arguments, body)


def _calling(
    root: Path, module: str, name: str, function: str, imports: Sequence[str], arguments: Arguments
) -> NewFunction:
    body = [f"return {function}({', '.join(arguments.passed)})"]
    return _new_function(root, module, name, [*imports, *arguments.imports], arguments, body)


def _new_function(
    root: Path,
    module: str,
    name: str,
    imports: Sequence[str],
    arguments: Arguments,
    body: list[str],
) -> NewFunction:
    is_hidden = (root / module / "__init__.py").exists()  # by a package of that name
    file = root / (f"operator_{module}.py" if is_hidden else f"{module}.py")
    source = source_of(file)
    if re.search(rf"(?m)^(def |class |import |from \S+ import )?{name}\b", source):
        advice = f"give another --name, or --reference {file.stem}:{name} if that is the reference"
        raise InputError(f"{file.name} already has {name}; {advice}")
    text = "" if source else _HEADINGS[module]
    if source and not source.endswith("\n"):
        text += "\n"
    if missing := sorted(set(imports) - {*source.splitlines(), f"import {file.stem}"}):
        text += "\n" + "".join(f"{statement}\n" for statement in missing)
    text += f"\n\ndef {name}({', '.join(arguments.declared)}):\n"
    return NewFunction(file, name, text + "".join(f"    {line}\n" for line in body))
