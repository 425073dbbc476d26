"""Puts the wrappers of functions into a module's tables and default arguments too.

Code such as `if TABLE[name] is function` would otherwise take another path while it is recorded.
"""

from types import FunctionType, ModuleType
from typing import Any

_MOST_DEPTH = 3


def put_wrappers_in_tables(module: ModuleType, wrappers: dict[int, Any]) -> None:
    """`wrappers` are by the id of what they wrap."""

    def replaced(value: Any, depth: int) -> Any:
        """A dictionary, list or set is changed in place, since other modules may hold it."""
        if id(value) in wrappers or depth == _MOST_DEPTH:
            return wrappers.get(id(value), value)
        if type(value) not in (dict, list, set, tuple, frozenset):
            return value
        old = list(value.items() if type(value) is dict else value)
        new = [replaced(each, depth + (type(value) is not dict)) for each in old]
        if all(a is b for a, b in zip(old, new, strict=True)):
            return value
        if type(value) in (tuple, frozenset):
            return type(value)(new)
        value.clear()
        (value.extend if type(value) is list else value.update)(new)
        return value

    for name, value in list(vars(module).items()):
        if name.startswith("__"):
            continue
        vars(module)[name] = value = replaced(value, 0)
        function = value.__wrapped__ if id(value) in wrappers else value
        if type(function) is FunctionType and function.__module__ == module.__name__:
            function.__defaults__ = replaced(function.__defaults__, 0)
            function.__kwdefaults__ = replaced(function.__kwdefaults__, 0)
