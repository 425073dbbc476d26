"""Puts a declaration together from a traced call."""

import keyword
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from copyhunt.cli.init.arguments import infer_arguments
from copyhunt.cli.init.example_call import ExampleCall
from copyhunt.cli.init.functions import NewFunction, adapted_reference, adapter, blank_reference
from copyhunt.runners.workspace.scripts.trace_call import ALIASES, TORCH_OPS, TracedCall

_METHODS = ("apply", "default", "forward")  # which say less than the name before them


@dataclass(frozen=True)
class Draft:
    table: dict[str, Any]  # one of [[operators]]
    functions: list[NewFunction]
    notes: list[str]

    @property
    def toml(self) -> str:
        """Each argument takes one line, as `args.x = {...}`."""
        table = tomlkit.table()
        for key, value in self.table.items():
            table.add(tomlkit.key(key.split(".")) if "." in key else key, _inline(value))
        (operators := tomlkit.aot()).append(table)
        return tomlkit.dumps({"operators": operators})


def default_name(call: ExampleCall) -> str:
    *_, owner, name = call.function.split(".")
    return owner if name in _METHODS else name


def draft_declaration(
    root: Path, name: str, call: ExampleCall, trace: TracedCall, reference: str | None
) -> Draft:
    modules = {*call.modules, *ALIASES, re.split("[.:]", reference or "")[0]}
    arguments, functions = infer_arguments(trace, frozenset(modules)), []
    python_name = re.sub(r"\W", "_", name) + ("_" if keyword.iskeyword(name) else "")
    entry = trace.entry
    if arguments.needs_adapter or call.function.startswith(TORCH_OPS):
        functions.append(adapter(root, python_name, call.function, trace.imports, arguments))
        entry = functions[-1].address
    if reference is None:
        functions.append(
            blank_reference(root, python_name, call.function, trace.library, arguments)
        )
        reference = functions[-1].address
    elif arguments.needs_adapter:
        functions.append(adapted_reference(root, python_name, reference, arguments))
        reference = functions[-1].address

    table: dict[str, Any] = {"name": name, "entry": entry, "reference": reference}
    if any(seen.has_gradient for seen in trace.arguments):
        table["gradients"] = True
    table |= {f"args.{key}": value for key, value in arguments.declared.items()}
    return Draft(table, functions, arguments.notes)


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(each) for key, each in value.items()})
    return tomlkit.value(f"{{ {table.as_string()[1:-1]} }}")  # spaced as the manual writes it
