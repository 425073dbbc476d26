"""Converts dataclasses to and from JSON-like data, with no library, since the child has none.

Nor does pydantic suit the other processes. Its lax mode takes `true` for a number, its strict mode
takes no dictionary for a dataclass, and its JSON mode refuses a file name that is not UTF-8.
"""

import dataclasses
import difflib
import types
import typing
from collections.abc import Iterable
from dataclasses import MISSING
from functools import cache
from typing import Any, Literal, TypeVar, overload

from copyhunt.support.errors import InputError

T = TypeVar("T")

_SCALARS = {str, int, float, bool, types.NoneType}
_WORDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text in quotes",
    list: "a list",
    dict: "a table",
}


def to_plain(value: Any, *, omit_defaults: bool = False) -> Any:
    if type(value) in _SCALARS:
        return value
    if dataclasses.is_dataclass(value):
        kind: Any = type(value)
        return {
            field.name: to_plain(item, omit_defaults=omit_defaults)
            for field in _fields(kind)
            if (item := getattr(value, field.name)) != field.default or not omit_defaults
        }
    if isinstance(value, list | tuple):
        if value and type(value[0]) is float:  # samples, by the million
            return list(value)
        return [to_plain(item, omit_defaults=omit_defaults) for item in value]
    if isinstance(value, dict):
        return {key: to_plain(item, omit_defaults=omit_defaults) for key, item in value.items()}
    return value


@overload
def from_plain(kind: type[T], data: object, path: str = "") -> T: ...
@overload
def from_plain(kind: types.UnionType, data: object, path: str = "") -> Any: ...
def from_plain(kind: Any, data: object, path: str = "") -> Any:
    """Raises InputError, naming the path to the first value that does not fit."""
    return _convert(kind, data, path)


def suggestion(word: str, choices: Iterable[str]) -> str:
    choices = list(choices)
    if close := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"did you mean {close[0]!r}?"
    return f"choose from {', '.join(choices)}"


def _convert(kind: Any, data: Any, path: str) -> Any:
    if type(data) is kind and kind in _SCALARS:
        return data
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        if type(data) in arguments:  # None, or a scalar
            return data
        return _convert(_member_for(arguments, data, path), data, path)
    if origin is Literal:
        if data not in arguments:
            raise InputError(f"{data!r} is not known; {suggestion(str(data), arguments)}", path)
        return data
    if origin is tuple:
        if set(map(type, _expect(list, data, path))) == {arguments[0]}:
            return tuple(data)
        items = enumerate(_expect(list, data, path))
        return tuple(_convert(arguments[0], item, f"{path}[{index}]") for index, item in items)
    if origin is dict:
        entries = _expect(dict, data, path).items()
        return {key: _convert(arguments[1], item, f"{path}.{key}") for key, item in entries}
    if kind in _WORDS:
        return _expect(kind, data, path)
    return _build(kind, _expect(dict, data, path), path)


def _member_for(union: tuple[Any, ...], data: Any, path: str) -> Any:
    """A union has scalars, at most one tuple, and dataclasses that differ in their keys."""
    members = [kind for kind in union if kind is not types.NoneType]
    for kind in members:
        if _fits(kind, data) or _has_keys_of(kind, data):
            return kind
    if not all(kind in _WORDS for kind in members):
        return members[0]  # converting to it says what is wrong
    wanted = ", or ".join(_WORDS[kind] for kind in members)
    raise InputError(f"must be {wanted}, not {repr(data)[:60]}", path)


def _fits(kind: type, data: Any) -> bool:
    if typing.get_origin(kind) is tuple:
        return type(data) is list
    return type(data) is kind or (kind is float and type(data) is int)


def _has_keys_of(kind: Any, data: Any) -> bool:
    is_table = dataclasses.is_dataclass(kind) and isinstance(data, dict)
    return is_table and data.keys() <= _hints(kind).keys()


def _expect(kind: type, data: Any, path: str) -> Any:
    if not _fits(kind, data):
        raise InputError(f"must be {_WORDS[kind]}, not {repr(data)[:60]}", path)
    return data


def _build(kind: Any, data: dict[str, Any], path: str) -> Any:
    hints, prefix = _hints(kind), f"{path}." if path else ""
    for key in data:
        if key not in hints:
            raise InputError(f"unknown key; {suggestion(key, hints)}", prefix + key)
    for field in _fields(kind):
        is_required = field.default is MISSING and field.default_factory is MISSING
        if is_required and field.name not in data:
            raise InputError("is required", prefix + field.name)
    values = {key: _convert(hints[key], item, prefix + key) for key, item in data.items()}
    try:
        return kind(**values)
    except ValueError as error:
        raise InputError(str(error), path) from error


@cache
def _fields(kind: Any) -> tuple[Any, ...]:
    return dataclasses.fields(kind)


@cache
def _hints(kind: Any) -> dict[str, Any]:
    return typing.get_type_hints(kind)
