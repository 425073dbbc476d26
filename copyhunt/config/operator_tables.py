"""Reads [[operators]] tables. Each mistake is named by its key, with an example."""

from dataclasses import replace
from pathlib import PurePosixPath

from copyhunt.config.argument_tables import DTYPES, MAX_CHOICES, NAME, ArgumentTables
from copyhunt.config.declaration import (
    LAYOUTS,
    ArraySpec,
    Axis,
    Declaration,
    LayoutName,
    ordinary_sizes,
)
from copyhunt.config.keyed_table import KeyedTable
from copyhunt.config.size_expressions import axes_in, size_at
from copyhunt.config.subject import CALLABLE
from copyhunt.model.case import COPY_NAME, ITEMSIZES, Argument, Array, OperatorCase
from copyhunt.model.layout import MAX_IMAGE_BYTES, is_huge
from copyhunt.support.errors import InputError

MAX_OPERATORS = 500

_KEYS_OF_GENERATED_CASES = {"args", "axes", "cases", "gradients", "inputs", "timed"}
_TAKEN_NAMES = (COPY_NAME, "bench", "found", "project", "random", "test", "time")

OPERATOR_EXAMPLES = {
    "name": '"layer_norm"',
    "entry": '"mylib.norm:layer_norm"',
    "reference": '"checks:layer_norm"',
    "judge": '"checks:rows_sum_to_one"',
    "inputs": '"checks:block_table"',
    "args": '{ x = { shape = ["rows", "cols"], dtype = ["float32"] }, eps = 1e-5 }',
    "axes": "{ cols = { min = 2, max = 65536, multiple_of = 2 } }",
    "gradients": "true",
    "timed": "[{ rows = 4096, cols = 4096 }]",
    "cases": "[{ rows = 97, cols = 2048 }]",
    "refuses": '["AssertionError", "RuntimeError: too wide"]',
    "overwrites": '["x"]',
    "tolerance": "{ float32 = 1e-3 }",
    "propagates_nan": "false",
    "calls": '"copyhunt-calls/layer_norm.json"',
    "random": "true",
    "layouts": '["unaligned", "sliced"]',
}


def parse_declarations(tables: object) -> tuple[Declaration, ...]:
    if not isinstance(tables, list):
        raise InputError("each operator starts with [[operators]], in double brackets", "operators")
    if len(tables) > MAX_OPERATORS:
        raise InputError(f"there are over {MAX_OPERATORS}", "operators")
    return tuple(
        _declaration(KeyedTable(data, f"operators[{position}]", OPERATOR_EXAMPLES))
        for position, data in enumerate(tables)
    )


def why_not_a_name(name: str) -> str | None:
    if not NAME.fullmatch(name):
        return "must be up to 64 letters, digits, dots and underscores"
    return f"{name!r} names other cases" if name in _TAKEN_NAMES else None


def _declaration(table: KeyedTable) -> Declaration:
    name = table.get("name", str)
    if problem := why_not_a_name(name):
        raise table.mistake("name", problem)
    entry, reference, judge, inputs = _functions(table)
    common = Declaration(
        name,
        entry,
        reference,
        args=(),
        axes={},
        refuses=_refusals(table),
        overwrites=table.get("overwrites", tuple[str, ...], ()),
        tolerance=_tolerance(table),
        judge=judge,
        propagates_nan=table.get("propagates_nan", bool, True),
    )
    return _recorded(table, common) if "calls" in table.data else _declared(table, common, inputs)


def _recorded(table: KeyedTable, common: Declaration) -> Declaration:
    if keys := table.data.keys() & _KEYS_OF_GENERATED_CASES:
        raise table.mistake("calls", f"lists the operator's cases, so it takes no {min(keys)}")
    path = PurePosixPath(calls := table.get("calls", str))
    if path.is_absolute() or ".." in path.parts or not (path.name and calls.isprintable()):
        raise table.mistake("calls", "must be a file beside or below copyhunt.toml")
    return replace(
        common,
        calls=str(path),
        layouts=table.get("layouts", tuple[LayoutName, ...], LAYOUTS),
        is_random=table.get("random", bool, False),
    )


def _declared(table: KeyedTable, common: Declaration, inputs: str | None) -> Declaration:
    if "random" in table.data:
        raise table.mistake("random", "is for a recorded operator; give this one a judge")
    arguments = ArgumentTables(table)
    args = arguments.specs()
    arrays = [spec for spec in args if isinstance(spec, ArraySpec)]
    if not arrays:
        raise table.mistake("args", "needs at least one array")
    read_only = [spec.name for spec in arrays if spec.role == "in"]
    table.check_known("overwrites", common.overwrites, read_only, "an input array")
    gradients = table.get("gradients", bool, False)
    if gradients and not any(spec.has_gradient(d) for spec in arrays for d in spec.dtypes):
        raise table.mistake("gradients", "needs an input array of a float dtype")
    if gradients and common.reference is None:
        raise table.mistake("gradients", "needs a reference, since a judge sees no gradients")
    limits = table.get("axes", dict[str, Axis], {})
    axes = dict.fromkeys(arguments.axes_of(args, list(limits)), Axis())
    table.check_known("axes", limits, axes, "an axis of any shape")
    axes |= limits
    declaration = replace(
        common,
        args=args,
        axes=axes,
        gradients=gradients,
        timed=_listed_sizes(table, "timed", axes),
        cases=_listed_sizes(table, "cases", axes),
        inputs=inputs,
    )
    _check_calls_can_be_made(table, declaration)
    return declaration


def _functions(table: KeyedTable) -> tuple[str, str | None, str | None, str | None]:
    for key in ("entry", "reference", "judge", "inputs"):
        is_needed = key == "entry" or (
            key == "reference" and table.data.keys().isdisjoint(("judge", "calls"))
        )
        if (is_needed or key in table.data) and not CALLABLE.fullmatch(table.get(key, str)):
            raise table.mistake(key, 'must look like "module:function"')
    entry, reference = table.data["entry"], table.data.get("reference")
    if entry == reference:
        raise table.mistake("reference", "is the entry itself, which would always agree")
    return entry, reference, table.data.get("judge"), table.data.get("inputs")


def _check_calls_can_be_made(table: KeyedTable, declaration: Declaration) -> None:
    ordinary = ordinary_sizes(declaration)
    calls = [("args", ordinary), *(("timed", sizes) for sizes in declaration.timed)]
    calls += [("cases", ordinary | sizes) for sizes in declaration.cases]
    for key, sizes in calls:
        for size in declaration.computed_sizes:
            if size_at(size, sizes) < 0:
                at = ", ".join(f"{name} = {sizes[name]}" for name in axes_in(size))
                raise table.mistake(key, f"{size!r} is no size at {at}, so limit those axes")
        arguments = tuple(
            Argument(spec.name, spec.role, (_widest_array(spec, sizes),))
            for spec in declaration.arrays
        )
        if is_huge(OperatorCase(key, declaration.name, arguments)):
            raise table.mistake(key, f"one call's arrays are over {MAX_IMAGE_BYTES >> 30} GiB")


def _widest_array(spec: ArraySpec, sizes: dict[str, int]) -> Array:
    return Array(max(spec.dtypes, key=ITEMSIZES.__getitem__), spec.shape_at(sizes))


def _listed_sizes(table: KeyedTable, key: str, axes: dict[str, Axis]) -> tuple[dict[str, int], ...]:
    """A case that is only checked may leave axes out, and may be empty."""
    listed: tuple[dict[str, int], ...] = table.get(key, tuple[dict[str, int], ...], ())
    if len(listed) > MAX_CHOICES:
        raise table.mistake(key, f"has over {MAX_CHOICES} entries")
    for sizes in listed:
        table.check_known(key, sizes, axes, "an axis of any shape")
        if key == "timed" and (missing := [name for name in axes if name not in sizes]):
            raise table.mistake(key, f"each entry needs a size for {missing[0]}")
        for name, size in sizes.items():
            if not axes[name].allows(size) or (key == "timed" and size == 0):
                raise table.mistake(key, f"{name} = {size} is outside that axis")
    return listed


def _refusals(table: KeyedTable) -> tuple[str, ...]:
    refusals: tuple[str, ...] = table.get("refuses", tuple[str, ...], ())
    for refusal in refusals:
        if not refusal.partition(":")[0].isidentifier():
            raise table.mistake("refuses", f"{refusal!r} does not start with an exception's name")
    return refusals


def _tolerance(table: KeyedTable) -> dict[str, float]:
    """An integer dtype's is a share too if it is below 1, and otherwise a number of steps."""
    if isinstance(table.data.get("tolerance", {}), dict):
        by_dtype: dict[str, float] = table.get("tolerance", dict[str, float], {})
    else:
        by_dtype = dict.fromkeys(DTYPES, table.get("tolerance", float))
    table.check_known("tolerance", by_dtype, DTYPES, "a dtype")
    for dtype, amount in by_dtype.items():
        is_steps = "int" in dtype and isinstance(amount, int) and amount > 0
        if not (is_steps or 0 <= amount < 1):
            problem = "must be at least 0 and below 1, or a whole number for an integer dtype"
            raise table.mistake("tolerance", problem)
    return by_dtype
