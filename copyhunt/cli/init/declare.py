"""Adds the declaration of an example call to a copyhunt.toml, which may be a new one."""

from dataclasses import dataclass
from pathlib import Path

import tomlkit

from copyhunt.cli.init.draft import Draft, default_name, draft_declaration
from copyhunt.cli.init.example_call import ExampleCall
from copyhunt.config.file import FILE_NAME, Config, parse_config
from copyhunt.config.operator_tables import why_not_a_name
from copyhunt.config.subject import CALLABLE
from copyhunt.runners.machine.devices import Device
from copyhunt.runners.workspace.scripts.trace_call import TracedCall
from copyhunt.support.errors import InputError


@dataclass(frozen=True)
class Request:
    call: ExampleCall
    reference: str | None
    name: str | None
    device: str | None


def declare(root: Path, text: str, request: Request) -> tuple[str, Draft]:
    """The file's new text, and what was drafted. Nothing is written yet."""
    call, reference = request.call, request.reference
    config = parse_config(text, may_be_empty=True)
    name = request.name or default_name(call)
    if any(each.name == name for each in config.operators):
        raise InputError(f"{FILE_NAME} already declares {name}; give another --name")
    if problem := why_not_a_name(name):
        raise InputError(f"the operator's name {problem}; give another --name")
    if reference and not CALLABLE.fullmatch(reference):
        raise InputError('must look like "module:function"', "reference")

    device = call.device(config, request.device)
    trace = call.trace(root, config, device, reference)
    draft = draft_declaration(root, name, call, trace, reference)
    text = _with_library(text.removesuffix("\n") + "\n", config, trace, device)
    text = f"{text.rstrip()}\n\n{draft.toml}".lstrip("\n")
    try:
        parse_config(text)
    except InputError as error:
        raise InputError(f"its declaration would not be valid: {error}", "call") from None
    return text, draft


def _with_library(text: str, config: Config, trace: TracedCall, device: Device) -> str:
    """All of a project's functions are given arrays of one library."""
    document, arrays = tomlkit.parse(text), config.subject.arrays
    if arrays == "auto" and not config.has_functions:
        document.setdefault("subject", {})["arrays"] = trace.library
    elif trace.library not in (("numpy", "cupy") if arrays == "auto" else (arrays,)):
        problem = f'has {trace.library} arrays, but {FILE_NAME} means arrays = "{arrays}"'
        raise InputError(problem, "call")
    # Tensors can be anywhere, so the example's place counts only if the user had the choice.
    is_first = not config.has_functions and config.requires.device == "any"
    if is_first and trace.library == "torch" and device.is_gpu:
        document.setdefault("requires", {})["device"] = "gpu" if trace.on_gpu else "host"
    return tomlkit.dumps(document)
