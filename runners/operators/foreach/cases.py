"""The cases of each overload. They are few, since there are some 150 overloads.

What costs most, and tests only the code that overloads share, is left to their leaders. A leader is
the first, by name, of the overloads that take the same kinds of arguments.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from math import inf, nan

from copyhunt.model.case import Array, OperatorCase
from copyhunt.model.layout import is_huge
from copyhunt.runners.operators.foreach.editing import (
    build,
    packed,
    with_arguments,
    with_arrays,
    with_dtype,
    with_pattern,
    with_positions,
    with_scalars,
)
from copyhunt.runners.operators.foreach.overloads import SCALAR_KINDS, Overload, leaders
from copyhunt.runners.operators.foreach.scalars import Number
from copyhunt.runners.operators.judging.arrangements import (
    ORDINARY_SHAPES,
    arranged,
    cycled_shapes,
    timed_shapes,
)

_Named = Iterator[tuple[str, OperatorCase]]

CHUNK = 1 << 16  # the elements that one block of a launch takes

_DTYPES = ("float64", "float16", "bfloat16", "complex64", "int64", "int32", "int8", "uint8", "bool")
_RARE_DTYPES = ("complex128", "int16")
# In a list of scalars only the last one promotes, so the first does not speak for them all.
_SCALARS: dict[str, list[Number]] = {
    "bool": [True],
    "int": [2],
    "float": [2, 3, 0.75],
    "complex": [2, 3, 0.5 + 1.5j],
}
_SCALAR_PROMOTIONS = (
    *product(["bool"], ["int", "float"]),
    *product(["int32"], ["bool", "float", "complex"]),
    *product(["float32"], ["bool", "complex"]),
    ("complex64", "complex"),
)
_TENSOR_PROMOTIONS = (
    ("float32", "int32"),
    ("int32", "float32"),
    ("uint8", "float32"),
    ("int8", "int64"),
    ("bfloat16", "float32"),
    ("float32", "complex64"),
    ("bool", "complex64"),
)
_EDGE_SCALARS: tuple[tuple[str, Number], ...] = (
    *product(["float32"], [0, 1, -1, inf, nan]),
    ("float64", 0.3),  # which float32 does not hold
    ("int32", -1),
    ("int8", 300),
)
_PATTERNS = (
    *product(["float32"], ["negative", "large", "zeros", "infinite", "nan"]),
    ("float16", "large"),
)
# Past the largest table of tensors that any build has, by the number of lists.
_LONG_LISTS = {1: 800, 2: 480, 3: 360}
_PAST_SMALL_TABLES = 130  # those of all but recent builds for CUDA 13
FULL_TABLES = (30, 36, 48, 64, 96, 110, 210, 252, 336, 448, 672, 770)
LAUNCH_BLOCKS = (320, 2240)  # the second in recent builds for CUDA 13
# The calls that optimizers, gradient clipping and weight averaging make at each step.
_TIMED = (
    "add_.List",
    "addcdiv_.ScalarList",
    "addcmul_.Scalar",
    "lerp_.Scalar",
    "mul_.Scalar",
    "norm.Scalar",
    "sqrt",
)
_TIMED_ELEMENTS = {True: 1 << 22, False: 1 << 16}  # on a GPU and on the host
_SMOKE_ONE_IN = 8


def generate_cases(
    overloads: Sequence[Overload], suite: str, *, on_gpu: bool
) -> Iterator[OperatorCase]:
    leading = set(leaders(overloads).values())
    for overload in overloads:
        make = _Generator(overload, is_leader=overload in leading, is_thorough=suite == "nightly")
        for family, cases in make.families(on_gpu).items():
            for label, case in cases:
                name = f"{overload.name}/{family}/{label}"
                is_sampled = zlib.crc32(name.encode()) % _SMOKE_ONE_IN == 0
                if suite != "smoke" or is_sampled or family in ("plain", "time"):
                    yield replace(case, name=name, group=family, timed=family == "time")


class _Generator:
    def __init__(self, overload: Overload, *, is_leader: bool, is_thorough: bool) -> None:
        self._overload, self._is_leader, self._is_thorough = overload, is_leader, is_thorough
        self._lists, self._has_scalars = overload.named("tensors"), overload.named(*SCALAR_KINDS)
        self._ordinary = partial(build, overload, ORDINARY_SHAPES)
        # Each of these has its own width of vector, and so its own rules of alignment.
        self._floats = ("float32", "bfloat16", "complex128") if is_thorough else ("float32",)

    def families(self, on_gpu: bool) -> dict[str, _Named]:
        plain = {"plain": iter([("float32", self._ordinary())])}
        if self._overload.unknown_types or not self._lists:
            return dict(plain)  # which is skipped, and says why
        return {
            **plain,
            "dtype": self._by_dtype(),
            "promotion": self._by_promotion(),
            "scalar": self._by_scalar(),
            "values": self._by_values(),
            "route": self._in_each_float(self._by_route),
            "launch": self._in_each_float(self._by_launch),
            "blocks": self._by_blocks(),
            "time": self._timed(_TIMED_ELEMENTS[on_gpu]),
        }

    def _in_each_float(self, family: Callable[[str], _Named]) -> _Named:
        for dtype in self._floats:
            for label, case in family(dtype):
                yield f"{label}/{dtype}", case

    def _by_dtype(self) -> _Named:
        for dtype in (*_DTYPES, *(_RARE_DTYPES if self._is_thorough else ())):
            yield dtype, self._ordinary(dtype)

    def _by_promotion(self) -> _Named:
        # The order of a norm is no operand, so it promotes nothing.
        has_operand = self._has_scalars and not self._overload.is_reduction
        for dtype, kind in _SCALAR_PROMOTIONS if has_operand else ():
            yield f"{dtype},{kind}-scalar", with_scalars(self._ordinary(dtype), _SCALARS[kind])
        others = [*self._lists[1:], *self._overload.named("scalar_tensor")]
        for dtype, other in _TENSOR_PROMOTIONS if others else ():
            yield f"{dtype},{other}", with_dtype(self._ordinary(dtype), others, other)
        options = self._overload.named("dtype")
        for dtype in ("float32", "bfloat16", "int32", "complex64") if options else ():
            as_double = partial(replace, constant="float64")
            yield (
                f"{dtype},dtype=float64",
                with_arguments(self._ordinary(dtype), options, as_double),
            )

    def _by_scalar(self) -> _Named:
        for dtype, number in _EDGE_SCALARS if self._has_scalars else ():
            yield f"{dtype},{number}", with_scalars(self._ordinary(dtype), [number])

    def _by_values(self) -> _Named:
        for dtype, pattern in _PATTERNS:
            yield f"{pattern}/{dtype}", with_pattern(self._ordinary(dtype), self._lists, pattern)
        if self._overload.operation != "pow":  # an integer that overflows is not defined
            yield "huge/int64", with_pattern(self._ordinary("int64"), self._lists[:1], "huge")

    def _by_route(self, dtype: str) -> _Named:
        """One position is unlike the others, which decides between the fast route and the slow."""
        case, lists, last = self._ordinary(dtype), self._lists, self._lists[-1:]
        yield "last-pair-float64", with_dtype(case, lists, "float64", position=2)
        yield "one-int32", with_dtype(case, last, "int32", position=1)
        yield "one-transposed", with_arrays(case, last, partial(_arranged, "transposed"), 2)
        yield "one-stepped", with_arrays(case, lists[:1], partial(_arranged, "stepped"), 1)
        yield "one-unaligned", with_arrays(case, last, partial(_arranged, "unaligned"), 2)
        yield "some-empty", build(self._overload, ((0,), (130,), (0, 3), (8,), (0,)), dtype)
        yield "all-empty", build(self._overload, ((0,), (0,)), dtype)
        yield "zero-dimensional", build(self._overload, ((), (9,), ()), dtype)
        if len(lists) > 1:
            yield "all-transposed", with_arrays(case, lists, partial(_arranged, "transposed"))
            yield "one-broadcast", with_arrays(case, last, partial(replace, shape=(1,)), 1)
            yield "one-empty", with_arrays(case, last, partial(replace, shape=(0,)), 1)
            yield "unequal-lengths", with_positions(case, slice(2), last)

    def _by_launch(self, dtype: str) -> _Named:
        overload, count = self._overload, _LONG_LISTS[min(len(self._lists), max(_LONG_LISTS))]
        yield "chunks", build(overload, ((1,), (CHUNK + 5,), (1,), (2 * CHUNK,), (1,), (2,)), dtype)
        if not (self._is_leader or (self._is_thorough and dtype == "float32")):
            count = _PAST_SMALL_TABLES
        yield f"count={count}", packed(build(overload, cycled_shapes((1, 7, 4, 33), count), dtype))
        if self._is_leader:
            with_empties = (*cycled_shapes((5, 0, 8, 1, 3), count * 5 // 4), (0,))
            yield f"count={count},empties", build(overload, with_empties, dtype)
        if self._is_leader and self._is_thorough and dtype == "float32":
            for full in FULL_TABLES:
                shapes = (*cycled_shapes((3,), full - 1), (CHUNK + 1,), (0,))
                yield f"count={full},empty-last", packed(build(overload, shapes))

    def _by_blocks(self) -> _Named:
        """One tensor has more chunks than a launch has blocks, so two launches share it."""
        overload = self._overload
        is_chosen = self._is_thorough or overload.is_in_place or overload.is_reduction
        if not (self._is_leader and is_chosen):
            return
        for blocks in LAUNCH_BLOCKS if self._is_thorough else LAUNCH_BLOCKS[:1]:
            case = build(overload, ((7,), (blocks * CHUNK + 3,), (9,)), "bfloat16")
            if not is_huge(case):
                yield f"over={blocks}/bfloat16", case

    def _timed(self, elements: int) -> _Named:
        if self._overload.name in _TIMED:
            yield "float32", build(self._overload, timed_shapes(elements))


def _arranged(arrangement: str, array: Array) -> Array:
    return arranged(array.dtype, array.shape, arrangement)
