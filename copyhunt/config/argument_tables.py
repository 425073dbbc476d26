"""Reads the `args` of an [[operators]] table."""

import re
from dataclasses import replace
from math import isfinite
from typing import Any, Literal, get_args

from copyhunt.config.declaration import (
    LAYOUTS,
    ArgumentSpec,
    ArraySpec,
    ConstantSpec,
    Distribution,
    Indices,
    LayoutName,
    Offsets,
    Range,
    SizeSpec,
    ValueSpec,
    range_of,
)
from copyhunt.config.keyed_table import KeyedTable
from copyhunt.config.size_expressions import Size, axes_in
from copyhunt.model.case import ITEMSIZES, MAX_AXES, Constant, Role
from copyhunt.model.dtypes import is_integer
from copyhunt.support.errors import InputError

MAX_ARGUMENTS, MAX_CHOICES = 64, 32

NAME = re.compile(r"[A-Za-z_][\w.-]{0,63}", re.ASCII)
DTYPES = [name for name in ITEMSIZES if name != "complex32"]  # which NumPy cannot hold

ARGUMENT_EXAMPLES = {
    "shape": '["rows", "2 * half", 3]',
    "dtype": '["float32", "bfloat16"], or dtype = "x" to follow the argument x',
    "list": "true",
    "like": '"x"',
    "one_of": "[true, false]",
    "type": '"dtype"',
    "size": '"2 * half"',
    "optional": "true",
    "may_be": '"x"',
    "keyword": "true",
    "role": '"inout"',
    "values": '[0, 1], "probabilities", { below = "rows" } or { offsets = "tokens" }',
    "layouts": '["unaligned", "sliced"]',
    "column_major": "true",
    "gradient": "false",
}
_KEYS_OF_ANY = {"optional", "keyword"}


class ArgumentTables:
    """An argument may follow one that comes after it, so each is resolved when first needed."""

    def __init__(self, operator: KeyedTable) -> None:
        self._path, data = f"{operator.path}.args", operator.data.get("args")
        if not isinstance(data, dict):
            raise operator.mistake("args", "must be a table of the arguments, in their order")
        if len(data) > MAX_ARGUMENTS:
            raise operator.mistake("args", f"has over {MAX_ARGUMENTS} arguments")
        for name in data:
            if not (name.isidentifier() and NAME.fullmatch(name)) or name == "result":
                raise operator.mistake("args", f"{name[:80]!r} cannot be an argument's name")
        self._data: dict[str, Any] = data
        self._tables = {
            name: KeyedTable(each, f"{self._path}.{name}", ARGUMENT_EXAMPLES)
            for name, each in data.items()
            if isinstance(each, dict)
        }
        self._array_names = [name for name, table in self._tables.items() if _is_array(table)]
        self._layouts = operator.get("layouts", tuple[LayoutName, ...], LAYOUTS)
        self._resolved: dict[str, ArraySpec | None] = {}  # none while it is being resolved

    def specs(self) -> tuple[ArgumentSpec, ...]:
        specs = tuple(map(self._spec, self._data))
        for spec in specs:
            if isinstance(spec, ArraySpec) and spec.may_be is not None:
                self._check_may_be(spec)
        return specs

    def axes_of(self, specs: tuple[ArgumentSpec, ...], listed: list[str]) -> list[str]:
        """An axis that is in no shape must be `listed` in `axes`, or it is taken for a slip."""
        axes = [axis for spec in specs if isinstance(spec, ArraySpec) for axis in spec.axes]
        known = list(dict.fromkeys([*axes, *listed]))
        for spec in specs:
            key, sizes = "size", spec.sizes if isinstance(spec, SizeSpec) else ()
            if isinstance(spec, ArraySpec) and spec.limit is not None:
                key, sizes = "values", (spec.limit,)
            if names := [name for size in sizes for name in axes_in(size)]:
                self._tables[spec.name].check_known(key, names, known, "an axis of any shape")
                axes += names
        return list(dict.fromkeys(axes))

    def _spec(self, name: str) -> ArgumentSpec:
        if name in self._array_names:
            return self._array(name)
        if table := self._tables.get(name):
            return _size_spec(name, table) if "size" in table.data else _constant_spec(name, table)
        if not _is_constant(value := self._data[name]):
            problem = "must be a finite number, text, a boolean, a list of those or a table"
            example = f"for example, {name} = {{ one_of = [1, 2] }}"
            raise InputError(f"{problem}; {example}", f"{self._path}.{name}")
        return ConstantSpec(name, (tuple(value) if isinstance(value, list) else value,))

    def _array(self, name: str) -> ArraySpec:
        if spec := self._resolved.get(name):
            return spec
        self._resolved[name], table = None, self._tables[name]
        if "type" in table.data:
            raise table.mistake("type", "needs one_of beside it")
        model = self._followed(table, "like") if "like" in table.data else None
        spec = ArraySpec(
            name,
            _shape(table, model),
            *self._dtypes(table, name, model),
            role=table.get("role", Role, "in"),
            layouts=table.get("layouts", tuple[LayoutName, ...], self._layouts),
            gradient=table.get("gradient", bool, True),
            optional=table.get("optional", bool, False),
            may_be=table.get("may_be", str) if "may_be" in table.data else None,
            column_major=table.get("column_major", bool, False),
            is_keyword=table.get("keyword", bool, False),
        )
        if spec.column_major and len(spec.shape or ()) < 2:
            raise table.mistake("column_major", "needs a shape of two axes or more")
        self._resolved[name] = spec = replace(spec, values=_values(table, spec))
        return spec

    def _followed(self, table: KeyedTable, key: str) -> ArraySpec:
        name = table.get(key, str)
        table.check_known(key, [name], self._array_names, "an array argument")
        if name in self._resolved and self._resolved[name] is None:
            raise table.mistake(key, f"following {name!r} leads round in a circle")
        return self._array(name)

    def _dtypes(
        self, table: KeyedTable, name: str, model: ArraySpec | None
    ) -> tuple[tuple[str, ...], str]:
        given = table.data.get("dtype")
        if isinstance(given, str) and given in self._array_names:
            model, given = self._followed(table, "dtype"), None
        if model and given is None:
            return model.dtypes, model.dtype_leader
        dtypes = (given,) if isinstance(given, str) else table.get("dtype", tuple[str, ...])
        table.check_known("dtype", dtypes, DTYPES, "a dtype or an array argument")
        if not dtypes:
            raise table.mistake("dtype", "is empty")
        return tuple(dict.fromkeys(dtypes)), name

    def _check_may_be(self, spec: ArraySpec) -> None:
        table = self._tables[spec.name]
        other = self._followed(table, "may_be")
        if other.may_be is not None:
            raise table.mistake("may_be", f"{other.name} has a may_be of its own")
        if other.role != "in" and spec.role != "in":
            raise table.mistake("may_be", "one of the two must be an input")
        if other.role in ("out", "workspace"):
            raise table.mistake("may_be", f"give may_be to {other.name}, which is no input")
        has_same_rank = len(spec.shape or ()) == len(other.shape or ())
        if not has_same_rank or spec.is_list != other.is_list:
            raise table.mistake("may_be", f"it never has the shape of {other.name}")
        if set(spec.dtypes).isdisjoint(other.dtypes):
            raise table.mistake("may_be", f"it never has the dtype of {other.name}")


def _is_array(table: KeyedTable) -> bool:
    is_only_none = table.data.get("optional") is True and table.data.keys() <= _KEYS_OF_ANY
    return not is_only_none and table.data.keys().isdisjoint(("one_of", "size"))


def _check_stands_alone(table: KeyedTable, key: str, *beside: str) -> None:
    if others := table.data.keys() - {key, *beside, *_KEYS_OF_ANY}:
        raise table.mistake(key, f"takes no {min(others)} beside it")


def _constant_spec(name: str, table: KeyedTable) -> ConstantSpec:
    choices: tuple[Constant, ...] = ()
    if "one_of" in table.data:
        _check_stands_alone(table, "one_of", "type")
        given = table.data["one_of"]
        if (
            not isinstance(given, list)
            or not 0 < len(given) <= MAX_CHOICES
            or not all(map(_is_constant, given))
        ):
            raise table.mistake("one_of", f"needs 1 to {MAX_CHOICES} finite constants")
        choices = tuple(tuple(each) if isinstance(each, list) else each for each in given)
    if is_dtype := "type" in table.data:
        table.get("type", Literal["dtype"])
        table.check_known("one_of", map(str, choices), DTYPES, "a dtype")
    if table.get("optional", bool, False):
        choices = (*choices, None)
    return ConstantSpec(name, choices, is_dtype, table.get("keyword", bool, False))


def _size_spec(name: str, table: KeyedTable) -> SizeSpec:
    _check_stands_alone(table, "size")
    size = table.get("size", Size | tuple[Size, ...])
    spec = SizeSpec(
        name, size, table.get("optional", bool, False), table.get("keyword", bool, False)
    )
    _check_sizes(table, "size", spec.sizes)
    return spec


def _shape(table: KeyedTable, model: ArraySpec | None) -> tuple[Size, ...] | None:
    if table.get("list", bool, False):
        if "shape" in table.data:
            raise table.mistake("list", "a list has arrays of any shapes, so it takes no shape")
        return None
    if model and "shape" not in table.data:
        return model.shape
    shape: tuple[Size, ...] = table.get("shape", tuple[Size, ...])
    _check_sizes(table, "shape", shape)
    if len(shape) > MAX_AXES:
        raise table.mistake("shape", f"has over {MAX_AXES} axes")
    return tuple(size.strip() if isinstance(size, str) else size for size in shape)


def _check_sizes(table: KeyedTable, key: str, sizes: tuple[Size, ...]) -> None:
    for size in sizes:
        try:
            axes_in(size)
        except ValueError as error:
            raise table.mistake(key, f"{repr(size)[:80]} will not do: {error}") from None


def _is_constant(value: object) -> bool:
    items = value if isinstance(value, list) else [value]
    return all(isfinite(x) if isinstance(x, float) else isinstance(x, int | str) for x in items)


def _values(table: KeyedTable, spec: ArraySpec) -> ValueSpec | None:
    given = table.data.get("values")
    if given is None:
        return None
    if isinstance(given, str):
        table.check_known("values", [given], get_args(Distribution), "a kind of values")
        if any(map(is_integer, spec.dtypes)):
            raise table.mistake("values", f"{given} need a float dtype")
        return given  # type: ignore[return-value]
    if isinstance(given, dict) and not given.keys().isdisjoint(("below", "offsets")):
        return _indices(table, spec) if "below" in given else _offsets(table, spec)
    if isinstance(given, list):
        if len(given) != 2:
            raise table.mistake("values", "a range is two numbers")
        given = {"min": given[0], "max": given[1]}
    limits: Range = table.convert("values", Range, given)
    for dtype in spec.dtypes:
        lowest, highest = range_of(dtype, limits)
        if lowest > highest:
            raise table.mistake("values", f"no {dtype} lies in that range")
    return limits


def _indices(table: KeyedTable, spec: ArraySpec) -> Indices:
    if not all("int" in dtype for dtype in spec.dtypes):
        raise table.mistake("values", "indices need an integer dtype")
    indices: Indices = table.get("values", Indices)
    _check_sizes(table, "values", (indices.below,))
    for dtype in spec.dtypes:
        lowest, highest = range_of(dtype)
        if not lowest <= (indices.padding or 0) <= highest:
            raise table.mistake("values", f"the padding is no {dtype}")
    return indices


def _offsets(table: KeyedTable, spec: ArraySpec) -> Offsets:
    if not (spec.shape and all("int" in dtype for dtype in spec.dtypes)):
        raise table.mistake("values", "offsets need an integer dtype, and a shape with an axis")
    offsets: Offsets = table.get("values", Offsets)
    _check_sizes(table, "values", (offsets.offsets,))
    return offsets
