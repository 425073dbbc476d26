"""Imports a reference or an adapter from the place where its declaration was found."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from types import ModuleType

from copyhunt.runners.operators.base import Function


def load_entry(name: str, adapters: str | None, resolve: Callable[[str], Function]) -> Function:
    """`adapters` is a folder. The revision's own function comes first: it may be the kernel."""
    if adapters is None:
        return resolve(name)
    sys.path.append(adapters)
    module, _, function = name.partition(":")
    try:
        return resolve(name)
    except ImportError as error:
        file = Path(adapters, f"{module}.py")
        if error.name != module or not file.is_file():
            raise
        newer: Function | None = getattr(_executed(module, file.read_text("utf-8")), function, None)
        if newer is None:
            raise
        return newer


def load_reference(name: str, text: str | None) -> Function:
    """`text` is its module's, unless that is an installed one."""
    module, _, function = name.partition(":")
    if text is None or _is_importable_as(module, text):
        loaded = importlib.import_module(module)
    else:
        loaded = _executed(module, text)
    reference: Function = attrgetter(function)(loaded)
    return reference


def _is_importable_as(module: str, text: str) -> bool:
    """Running such a module a second time could register its operators twice."""
    with suppress(ImportError, AttributeError):
        source = importlib.util.find_spec(module).loader.get_source(module)  # type: ignore[union-attr]
        return bool(source.splitlines() == text.splitlines())
    return False


def _executed(name: str, text: str) -> ModuleType:
    module = ModuleType(f"declared_{name.replace('.', '_')}")
    module.__package__ = name.rpartition(".")[0]
    module.__file__ = str(Path.cwd() / f"{name.replace('.', '/')}.py")
    sys.modules[module.__name__] = module
    exec(compile(text, f"<{name}>", "exec"), vars(module))
    return module
