"""Imports a reference or an adapter from the place where its declaration was found."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from operator import attrgetter
from pathlib import Path
from types import ModuleType

from copyhunt.runners.operators.base import Function


def load_entry(name: str, adapters: Path | None, resolve: Callable[[str], Function]) -> Function:
    """`adapters` is a folder. The revision's own function comes first: it may be the kernel."""
    if adapters is None:
        return resolve(name)
    sys.path.append(str(adapters))
    module, _, function = name.partition(":")
    try:
        return resolve(name)
    except ImportError as error:
        file = adapters / f"{module}.py"
        if error.name != module or not file.is_file():
            raise
        newer: Function | None = getattr(_executed(module, file), function, None)
        if newer is None:
            raise
        return newer


def load_check(name: str, texts: Path | None) -> Function:
    """`texts` is a folder that has its module's text, unless that is an installed one."""
    module, _, function = name.partition(":")
    file = texts / f"{module}.py" if texts else None
    if file is None or not file.is_file() or _is_importable_as(module, file.read_text("utf-8")):
        loaded = importlib.import_module(module)
    else:
        loaded = _executed(module, file)
    check: Function = attrgetter(function)(loaded)
    return check


def _is_importable_as(module: str, text: str) -> bool:
    """Running such a module a second time could register its operators twice."""
    with suppress(ImportError, AttributeError):
        source = importlib.util.find_spec(module).loader.get_source(module)  # type: ignore[union-attr]
        return bool(source.splitlines() == text.splitlines())
    return False


@cache
def _executed(name: str, file: Path) -> ModuleType:
    """From a real file, since Triton and its like read a function's source."""
    module = ModuleType(f"declared_{name.replace('.', '_')}")
    module.__package__ = name.rpartition(".")[0]
    module.__file__ = str(Path.cwd() / f"{name.replace('.', '/')}.py")
    sys.modules[module.__name__] = module
    exec(compile(file.read_text("utf-8"), file, "exec"), vars(module))
    return module
