"""Builds a case of an overload, and makes changed copies of one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate
from math import isqrt, prod

from copyhunt.model.case import Argument, Array, OperatorCase
from copyhunt.model.layout import round_up
from copyhunt.runners.operators.foreach import scalars
from copyhunt.runners.operators.foreach.overloads import SCALAR_KINDS, Overload, Parameter
from copyhunt.runners.operators.foreach.scalars import Number
from copyhunt.runners.operators.judging.arrangements import Shape

DTYPE_PARAMETER = "dtype"

# Eighths, which every float holds exactly. Their number is a prime that divides the length of
# no launch table, so a later launch that starts again from the first scalar is wrong.
FRACTIONS: list[Number] = [eighths / 8 for eighths in (3, 5, 7, 9, 10, 11, 12, 13, 14, 15, 2, 1, 6)]
INTEGERS: list[Number] = [3, 1, 2]
BOOLEANS: list[Number] = [False, True]

_MATRIX_OPERATIONS = ("mm",)
_LARGEST_SIDE = 256
_PACKED_ALIGNMENT = 16  # elements


def build(overload: Overload, shapes: tuple[Shape, ...], dtype: str = "float32") -> OperatorCase:
    """With scalars that do not promote the dtype."""
    if overload.operation in _MATRIX_OPERATIONS:
        shapes = tuple((min(isqrt(prod(shape)), _LARGEST_SIDE),) * 2 for shape in shapes)
    arguments = tuple(_argument(parameter, shapes, dtype) for parameter in overload.parameters)
    return OperatorCase("case", overload.name, arguments)


def lists_of(case: OperatorCase) -> list[Argument]:
    return [argument for argument in case.arguments if argument.is_list]


def scalars_of(case: OperatorCase) -> list[Argument]:
    return [a for a in case.arguments if a.constant is not None and a.name != DTYPE_PARAMETER]


def with_arguments(
    case: OperatorCase, names: Sequence[str], change: Callable[[Argument], Argument]
) -> OperatorCase:
    changed = (change(each) if each.name in names else each for each in case.arguments)
    return replace(case, arguments=tuple(changed))


def with_arrays(
    case: OperatorCase,
    names: Sequence[str],
    change: Callable[[Array], Array],
    position: int | None = None,
) -> OperatorCase:
    """Changes the array at one position of each of those arguments, or else all their arrays."""

    def changed(argument: Argument) -> Argument:
        arrays = (change(a) if position in (None, n) else a for n, a in enumerate(argument.arrays))
        return replace(argument, arrays=tuple(arrays))

    return with_arguments(case, names, changed)


def with_dtype(
    case: OperatorCase, names: Sequence[str], dtype: str, position: int | None = None
) -> OperatorCase:
    return with_arrays(case, names, lambda array: replace(array, dtype=dtype), position)


def with_scalars(case: OperatorCase, numbers: list[Number]) -> OperatorCase:
    def changed(argument: Argument) -> Argument:
        as_list = scalars.is_list(argument.constant)
        return replace(argument, constant=scalars.encode(numbers, as_list=as_list))

    return with_arguments(case, [argument.name for argument in scalars_of(case)], changed)


def with_pattern(case: OperatorCase, names: Sequence[str], pattern: str) -> OperatorCase:
    return with_arguments(case, names, lambda argument: replace(argument, values=pattern))


def with_positions(case: OperatorCase, positions: slice, names: Sequence[str] = ()) -> OperatorCase:
    """Cuts the lists of those names, or else all of them."""
    names = names or [argument.name for argument in lists_of(case)]
    return with_arguments(case, names, lambda each: replace(each, arrays=each.arrays[positions]))


def packed(case: OperatorCase) -> OperatorCase:
    """Each list in one buffer. Under a sanitizer, a buffer costs far more than a launch."""
    names = [argument.name for argument in lists_of(case)]
    return with_arguments(case, names, lambda a: replace(a, arrays=_packed(a.arrays, a.name)))


def _argument(parameter: Parameter, shapes: tuple[Shape, ...], dtype: str) -> Argument:
    name, kind = parameter.name, parameter.kind
    if kind in SCALAR_KINDS:
        numbers = BOOLEANS if dtype == "bool" else INTEGERS if "int" in dtype else FRACTIONS
        if name == "ord":  # only the common norms have a fast route
            numbers = INTEGERS
        return Argument(name, constant=scalars.encode(numbers, as_list=kind != "scalar"))
    if kind == "dtype":
        return Argument(name)
    arrays = _arrays(shapes if kind == "tensors" else ((),), dtype)
    return Argument(name, "inout" if parameter.is_written else "in", arrays, kind == "tensors")


@cache
def _arrays(shapes: tuple[Shape, ...], dtype: str) -> tuple[Array, ...]:
    return tuple(Array(dtype, shape) for shape in shapes)


@cache
def _packed(arrays: tuple[Array, ...], buffer: str) -> tuple[Array, ...]:
    """A gap follows each array, where a stray write shows."""
    rooms = (round_up(array.elements + 1, _PACKED_ALIGNMENT) for array in arrays)
    offsets = accumulate(rooms, initial=0)
    return tuple(replace(a, buffer=buffer, offset=n) for a, n in zip(arrays, offsets, strict=False))
