"""Finds the references and adapters of a copyhunt.toml in the place where that file is.

When the file is applied to other revisions, their text travels with it as a [modules] table.
"""

import ast
import hashlib
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from copyhunt.config.declaration import Declaration
from copyhunt.config.file import MAX_BYTES, Config, parse_config
from copyhunt.config.recorded_calls import CallsFile, parse_calls
from copyhunt.home import cache_folder
from copyhunt.support.errors import InputError
from copyhunt.support.locks import locked
from copyhunt.support.text_files import read_text

Reader = Callable[[str], str | None]  # from a path relative to the copyhunt.toml

# A module that imports nothing else calls nobody's kernel, so it is no adapter.
ARRAY_LIBRARIES = {"cupy", "cupyx", "ml_dtypes", "numba", "numpy", "scipy", "torch", "triton"}


def read_with_modules(path: Path) -> str:
    """The text of a copyhunt.toml that can stand in for any revision's."""
    text = read_text(path, MAX_BYTES)
    try:
        config = parse_config(text)
    except InputError:  # whoever needs the file says what is wrong with it
        return text
    if any(each.check_texts or each.recording for each in config.operators):
        return text
    read = partial(_read_file, path.parent)
    try:
        operators = with_references(config, read).operators
    except InputError:  # likewise
        return text
    modules = {module: code for each in operators for module, code in each.check_texts.items()}
    calls = {each.calls: each.recording.text for each in operators if each.calls and each.recording}
    adapters = _adapters(config, read, is_among_kernels=(path.parent / ".git").exists())
    tables = {"references": modules, "adapters": adapters, "calls": calls}
    for name, table in tables.items():
        if table:
            lines = (f"{_quoted(module)} = {_quoted(code)}\n" for module, code in table.items())
            text += f"\n[modules.{name}]\n{''.join(lines)}"
    return text


def with_references(config: Config, read: Reader) -> Config:
    """Adds each recording, and the text of each module of checks that `read` finds."""
    folders = (*config.subject.import_paths, ".", "src")
    texts: dict[str, str] = {}
    for module in {name for each in config.operators for name in each.check_modules}:
        stem = module.replace(".", "/")
        paths = (str(Path(folder, f"{stem}.py")) for folder in folders)
        if text := next(filter(None, map(read, paths)), None):
            texts[module] = text
    operators = (
        replace(
            each,
            check_texts={name: texts[name] for name in each.check_modules if name in texts}
            | each.check_texts,
            recording=each.recording or _recording_of(each, read),
        )
        for each in config.operators
    )
    return replace(config, operators=tuple(operators))


def _recording_of(declaration: Declaration, read: Reader) -> CallsFile | None:
    if declaration.calls is None:
        return None
    if (text := read(declaration.calls)) is None:
        raise InputError(
            f"{declaration.calls} is missing: commit it, or run `copyhunt record` again"
        )
    return parse_calls(text, declaration.calls)


def as_files(modules: dict[str, str]) -> Path:
    """A folder in which each module's text is a file of its name."""
    folder = cache_folder("modules", hashlib.sha256(repr(modules).encode()).hexdigest())
    with locked(folder):
        for module, code in modules.items():
            if not (file := folder / f"{module}.py").exists():
                draft = file.with_suffix(".draft")
                draft.write_text(code, "utf-8")
                draft.replace(file)
    return folder


def _adapters(config: Config, read: Reader, *, is_among_kernels: bool) -> dict[str, str]:
    """A kernel taken for an adapter would be tested in place of a revision that lacks it."""
    pending = [_module_of(each.entry) for each in config.operators if each.calls is None]
    if not is_among_kernels:
        pending += [name for each in config.operators for name in each.check_modules]
    adapters: dict[str, str] = {}
    while pending:
        module = pending.pop()
        if module in adapters or "." in module or (code := read(f"{module}.py")) is None:
            continue
        imported = set(_imported_by(code)) - sys.stdlib_module_names - ARRAY_LIBRARIES
        if not is_among_kernels:
            pending += sorted(imported)
        if imported or not is_among_kernels:
            adapters[module] = code
    return dict(sorted(adapters.items()))


def _imported_by(code: str) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                yield node.module.partition(".")[0]


def _read_file(folder: Path, path: str) -> str | None:
    return read_text(folder / path, MAX_BYTES) if (folder / path).is_file() else None


def _module_of(function: str) -> str:
    return function.partition(":")[0]


def _quoted(text: str) -> str:
    """JSON's strings are TOML's, but for the one control character that JSON leaves alone."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
