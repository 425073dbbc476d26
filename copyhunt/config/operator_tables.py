"""Reads [[operators]] tables. Each mistake is named by its key, with an example."""

import re
from dataclasses import replace
from math import isfinite
from typing import Any, get_args

from copyhunt.config.declaration import (
    LAYOUTS,
    ArraySpec,
    Axis,
    ConstantSpec,
    Declaration,
    Distribution,
    Indices,
    LayoutName,
    Range,
    Scalar,
    ordinary_sizes,
    range_of,
)
from copyhunt.config.subject import CALLABLE
from copyhunt.model.case import COPY_NAME, ITEMSIZES, MAX_AXES, Argument, Array, OperatorCase, Role
from copyhunt.model.dtypes import is_integer
from copyhunt.model.layout import MAX_IMAGE_BYTES, is_huge
from copyhunt.support.errors import InputError
from copyhunt.support.plain import from_plain, suggestion

MAX_OPERATORS, MAX_ARGUMENTS, MAX_CHOICES = 500, 32, 32

_NAME = re.compile(r"[A-Za-z_][\w.-]{0,63}", re.ASCII)
_TAKEN_NAMES = (COPY_NAME, "bench", "found", "project", "random", "test", "time")
_DTYPES = [name for name in ITEMSIZES if name != "complex32"]  # which NumPy cannot hold

OPERATOR_EXAMPLES = {
    "name": '"layer_norm"',
    "entry": '"mylib.norm:layer_norm"',
    "reference": '"checks:layer_norm"',
    "args": '{ x = { shape = ["rows", "cols"], dtype = ["float32"] }, eps = 1e-5 }',
    "axes": "{ cols = { min = 2, max = 65536, multiple_of = 2 } }",
    "gradients": "true",
    "timed": "[{ rows = 4096, cols = 4096 }]",
    "refuses": '["AssertionError", "RuntimeError: too wide"]',
    "overwrites": '["x"]',
    "tolerance": "{ float32 = 1e-3 }",
    "layouts": '["unaligned", "sliced"]',
}
ARGUMENT_EXAMPLES = {
    "shape": '["rows", "cols", 3]',
    "dtype": '["float32", "bfloat16"], or dtype = "x" to follow the argument x',
    "list": "true",
    "like": '"x"',
    "one_of": "[true, false]",
    "role": '"inout"',
    "values": '[0, 1], "probabilities" or { below = "rows" }',
    "layouts": '["unaligned", "sliced"]',
    "gradient": "false",
}


class _Table:
    def __init__(self, data: object, path: str, examples: dict[str, str]) -> None:
        self.path, self._examples = path, examples
        if not isinstance(data, dict):
            raise InputError("must be a table, under a line [[operators]]", path)
        self.data: dict[str, Any] = data
        for key in data.keys() - examples.keys():
            raise InputError(f"unknown key; {suggestion(key, examples)}", f"{path}.{key}")

    def mistake(self, key: str, problem: str, path: str | None = None) -> InputError:
        example = f"for example, {key} = {self._examples[key]}"
        return InputError(f"{problem}; {example}", path or f"{self.path}.{key}")

    def get(self, key: str, kind: Any, default: Any = None) -> Any:
        """The key is required if it has no default."""
        if key in self.data:
            return self.convert(key, kind, self.data[key])
        if default is None:
            raise self.mistake(key, "is required")
        return default

    def convert(self, key: str, kind: Any, value: object) -> Any:
        try:
            return from_plain(kind, value, f"{self.path}.{key}")
        except InputError as error:
            raise self.mistake(key, error.message, error.field) from None

    def check_known(self, key: str, names: Any, known: Any, what: str) -> None:
        for name in names:
            if name not in known:
                hint = f"; {suggestion(name, known)}" if known else ""
                raise self.mistake(key, f"{name!r} is not {what}{hint}")


def parse_declarations(tables: object) -> tuple[Declaration, ...]:
    if not isinstance(tables, list):
        raise InputError("each operator starts with [[operators]], in double brackets", "operators")
    if len(tables) > MAX_OPERATORS:
        raise InputError(f"there are over {MAX_OPERATORS}", "operators")
    return tuple(
        _declaration(_Table(data, f"operators[{position}]", OPERATOR_EXAMPLES))
        for position, data in enumerate(tables)
    )


def why_not_a_name(name: str) -> str | None:
    if not _NAME.fullmatch(name):
        return "must be up to 64 letters, digits, dots and underscores"
    return f"{name!r} names other cases" if name in _TAKEN_NAMES else None


def _declaration(table: _Table) -> Declaration:
    name = table.get("name", str)
    if problem := why_not_a_name(name):
        raise table.mistake("name", problem)
    for key in ("entry", "reference"):
        if not CALLABLE.fullmatch(table.get(key, str)):
            raise table.mistake(key, 'must look like "module:function"')
    if table.data["entry"] == table.data["reference"]:
        raise table.mistake("reference", "is the entry itself, which would always agree")
    args = _Arguments(table).specs()
    arrays = [spec for spec in args if isinstance(spec, ArraySpec)]
    if not arrays:
        raise table.mistake("args", "needs at least one array")
    overwrites = table.get("overwrites", tuple[str, ...], ())
    inputs = [spec.name for spec in arrays if spec.role == "in"]
    table.check_known("overwrites", overwrites, inputs, "an input array")
    gradients = table.get("gradients", bool, False)
    if gradients and not any(spec.has_gradient(d) for spec in arrays for d in spec.dtypes):
        raise table.mistake("gradients", "needs an input array of a float dtype")
    axes = _axes(table, arrays)
    declaration = Declaration(
        name,
        table.data["entry"],
        table.data["reference"],
        args,
        axes,
        gradients,
        _timed(table, axes),
        _refusals(table),
        overwrites,
        _tolerance(table),
    )
    _check_fits_in_memory(table, declaration)
    return declaration


def _check_fits_in_memory(table: _Table, declaration: Declaration) -> None:
    calls = [("args", ordinary_sizes(declaration)), *(("timed", s) for s in declaration.timed)]
    for key, sizes in calls:
        arguments = tuple(
            Argument(spec.name, spec.role, (_widest_array(spec, sizes),))
            for spec in declaration.arrays
        )
        if is_huge(OperatorCase(key, declaration.name, arguments)):
            raise table.mistake(key, f"one call's arrays are over {MAX_IMAGE_BYTES >> 30} GiB")


def _widest_array(spec: ArraySpec, sizes: dict[str, int]) -> Array:
    return Array(max(spec.dtypes, key=ITEMSIZES.__getitem__), spec.shape_at(sizes))


def _axes(table: _Table, arrays: list[ArraySpec]) -> dict[str, Axis]:
    axes = {name: Axis() for spec in arrays for name in spec.axes}
    limits = table.get("axes", dict[str, Axis], {})
    table.check_known("axes", limits, axes, "an axis of any shape")
    return axes | limits  # type: ignore[no-any-return]


def _timed(table: _Table, axes: dict[str, Axis]) -> tuple[dict[str, int], ...]:
    timed: tuple[dict[str, int], ...] = table.get("timed", tuple[dict[str, int], ...], ())
    if len(timed) > MAX_CHOICES:
        raise table.mistake("timed", f"has over {MAX_CHOICES} entries")
    for sizes in timed:
        table.check_known("timed", sizes, axes, "an axis of any shape")
        for name, axis in axes.items():
            if name not in sizes:
                raise table.mistake("timed", f"each entry needs a size for {name}")
            if sizes[name] < 1 or not axis.allows(sizes[name]):
                raise table.mistake("timed", f"{name} = {sizes[name]} is outside that axis")
    return timed


def _refusals(table: _Table) -> tuple[str, ...]:
    refusals: tuple[str, ...] = table.get("refuses", tuple[str, ...], ())
    for refusal in refusals:
        if not refusal.partition(":")[0].isidentifier():
            raise table.mistake("refuses", f"{refusal!r} does not start with an exception's name")
    return refusals


def _tolerance(table: _Table) -> dict[str, float]:
    floats = [name for name in _DTYPES if not is_integer(name)]
    if isinstance(table.data.get("tolerance", {}), dict):
        by_dtype: dict[str, float] = table.get("tolerance", dict[str, float], {})
    else:
        by_dtype = dict.fromkeys(floats, table.get("tolerance", float))
    table.check_known("tolerance", by_dtype, floats, "a float dtype")
    if not all(0 <= share < 1 for share in by_dtype.values()):
        raise table.mistake("tolerance", "must be at least 0 and below 1")
    return by_dtype


class _Arguments:
    """An argument may follow one that comes after it, so each is resolved when first needed."""

    def __init__(self, operator: _Table) -> None:
        self._path, self._data = f"{operator.path}.args", operator.data.get("args")
        if not isinstance(self._data, dict):
            raise operator.mistake("args", "must be a table of the arguments, in their order")
        if len(self._data) > MAX_ARGUMENTS:
            raise operator.mistake("args", f"has over {MAX_ARGUMENTS} arguments")
        for name in self._data:
            if not (name.isidentifier() and _NAME.fullmatch(name)) or name == "result":
                raise operator.mistake("args", f"{name[:80]!r} cannot be an argument's name")
        self._tables = {
            name: _Table(data, f"{self._path}.{name}", ARGUMENT_EXAMPLES)
            for name, data in self._data.items()
            if isinstance(data, dict)
        }
        self._array_names = [n for n, table in self._tables.items() if "one_of" not in table.data]
        self._layouts = operator.get("layouts", tuple[LayoutName, ...], LAYOUTS)
        self._resolved: dict[str, ArraySpec | None] = {}  # none while it is being resolved

    def specs(self) -> tuple[ArraySpec | ConstantSpec, ...]:
        assert self._data is not None
        specs = tuple(
            self._array(name) if name in self._array_names else self._constant(name, data)
            for name, data in self._data.items()
        )
        arrays = [spec for spec in specs if isinstance(spec, ArraySpec)]
        axes = list(dict.fromkeys(axis for spec in arrays for axis in spec.axes))
        for spec in arrays:
            if isinstance(spec.values, Indices):
                table = self._tables[spec.name]
                table.check_known("values", [spec.values.below], axes, "an axis of any shape")
        return specs

    def _constant(self, name: str, data: object) -> ConstantSpec:
        if name not in self._tables:
            if not _is_constant(data):
                problem = "must be a finite number, text, a boolean or a table"
                example = f"for example, {name} = {{ one_of = [1, 2] }}"
                raise InputError(f"{problem}; {example}", f"{self._path}.{name}")
            return ConstantSpec(name, (data,))  # type: ignore[arg-type]
        table = self._tables[name]
        choices: tuple[Scalar, ...] = table.get("one_of", tuple[Scalar, ...])
        if len(table.data) > 1:
            raise table.mistake("one_of", "takes no other key beside it")
        if not 0 < len(choices) <= MAX_CHOICES or not all(map(_is_constant, choices)):
            raise table.mistake("one_of", f"needs 1 to {MAX_CHOICES} finite constants")
        return ConstantSpec(name, choices)

    def _array(self, name: str) -> ArraySpec:
        if spec := self._resolved.get(name):
            return spec
        self._resolved[name], table = None, self._tables[name]
        model = self._followed(table, "like") if "like" in table.data else None
        spec = ArraySpec(
            name,
            self._shape(table, model),
            *self._dtypes(table, name, model),
            role=table.get("role", Role, "in"),
            layouts=table.get("layouts", tuple[LayoutName, ...], self._layouts),
            gradient=table.get("gradient", bool, True),
        )
        self._resolved[name] = spec = replace(spec, values=_values(table, spec))
        return spec

    def _followed(self, table: _Table, key: str) -> ArraySpec:
        name = table.get(key, str)
        table.check_known(key, [name], self._array_names, "an array argument")
        if name in self._resolved and self._resolved[name] is None:
            raise table.mistake(key, f"following {name!r} leads round in a circle")
        return self._array(name)

    def _shape(self, table: _Table, model: ArraySpec | None) -> tuple[str | int, ...] | None:
        if table.get("list", bool, False):
            if "shape" in table.data:
                raise table.mistake("list", "a list has arrays of any shapes, so it takes no shape")
            return None
        if model and "shape" not in table.data:
            return model.shape
        shape: tuple[str | int, ...] = table.get("shape", tuple[str | int, ...])
        for size in shape:
            if not (size.isidentifier() and len(size) < 32 if isinstance(size, str) else size >= 0):
                raise table.mistake("shape", f"{size!r} is neither an axis's name nor a size")
        if len(shape) > MAX_AXES:
            raise table.mistake("shape", f"has over {MAX_AXES} axes")
        return shape

    def _dtypes(
        self, table: _Table, name: str, model: ArraySpec | None
    ) -> tuple[tuple[str, ...], str]:
        given = table.data.get("dtype")
        if isinstance(given, str) and given in self._array_names:
            model, given = self._followed(table, "dtype"), None
        if model and given is None:
            return model.dtypes, model.dtype_leader
        dtypes = (given,) if isinstance(given, str) else table.get("dtype", tuple[str, ...])
        table.check_known("dtype", dtypes, _DTYPES, "a dtype or an array argument")
        if not dtypes:
            raise table.mistake("dtype", "is empty")
        return tuple(dict.fromkeys(dtypes)), name


def _is_constant(value: object) -> bool:
    return isfinite(value) if isinstance(value, float) else isinstance(value, int | str)


def _values(table: _Table, spec: ArraySpec) -> Range | Indices | Distribution | None:
    given = table.data.get("values")
    if given is None:
        return None
    if isinstance(given, str):
        table.check_known("values", [given], get_args(Distribution), "a kind of values")
        if any(map(is_integer, spec.dtypes)):
            raise table.mistake("values", f"{given} need a float dtype")
        return given  # type: ignore[return-value]
    if isinstance(given, dict) and "below" in given:
        if not all("int" in dtype for dtype in spec.dtypes):
            raise table.mistake("values", "indices need an integer dtype")
        indices: Indices = table.get("values", Indices)
        return indices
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
