"""Cases of over 2^31 elements, for which the reference would need too much memory.

Their inputs repeat along one long axis. The reference runs on one period and on two, which shows
whether a result repeats too, stays the same, or doubles or halves. The first and last periods of
the real result are then judged as those of a small case.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from copyhunt.config.declaration import ArraySpec, Axis, Declaration, Indices
from copyhunt.config.size_expressions import axes_in
from copyhunt.model.case import ITEMSIZES, Array, OperatorCase
from copyhunt.model.dtypes import numpy_dtype
from copyhunt.model.layout import round_up
from copyhunt.model.report import Fault
from copyhunt.runners.operators.conversion import on_host
from copyhunt.runners.operators.declared.gradients import Upstream, seeded_upstream
from copyhunt.runners.operators.declared.reference import Reference
from copyhunt.runners.operators.declared.variant import Variant, build, is_valid, variant_of
from copyhunt.runners.operators.judging.bounds import Expectation, is_float, magnitude, widened
from copyhunt.runners.operators.judging.inputs import Inputs, Values, input_values
from copyhunt.runners.operators.judging.judge import Judge
from copyhunt.runners.operators.judging.results import Label, Results
from copyhunt.runners.operators.parts import Period

_PAST = 1 << 31
_PERIOD = 61  # prime, so that an index which wraps round lands on other values
_ROW_ELEMENTS = 2000
_MOST_PERIOD_BYTES = 64 << 20
_POWERS = (0, 1, -1)  # of the number of periods: a copy or a maximum, a sum, a mean's gradient
_SAME_SHARE = 1e-9
_TOO_NARROW_FOR_LONG_SUMS = [n for n in ITEMSIZES if n.startswith(("float8", "float16"))]


def period_of(axis: Axis) -> int:
    return _PERIOD * axis.nearest(1)


def huge_variants(declaration: Declaration, ordinary: Variant) -> Iterator[Variant]:
    """In the narrowest dtypes, to fit the memory of a V100."""
    choices = declaration.dtype_choices.items()
    dtypes = {
        name: min(reversed(each), key=lambda d: numpy_dtype(d).itemsize) for name, each in choices
    }
    variant, main = replace(ordinary, dtypes=dtypes), declaration.main_array
    if declaration.has_lists and declaration.reference and not declaration.inputs:
        yield replace(variant, shapes=((3,), (round_up(_PAST, _PERIOD) + _PERIOD,), (5,)))
    if main.shape and isinstance(long := main.shape[0], str) and long in declaration.axes:
        row_axes = main.axes[1:][-1:]
        variant = variant.with_sizes(
            {n: declaration.axes[n].nearest(_ROW_ELEMENTS) for n in row_axes}
        )
        row = variant.with_sizes({long: 1}).elements_of(main)
        period = period_of(declaration.axes[long])
        variant = variant.with_sizes({long: round_up(_PAST // max(row, 1) + 1, period) + period})
        if row and is_valid(declaration, variant) and can_repeat(declaration, variant):
            yield variant


def can_repeat(declaration: Declaration, variant: Variant) -> bool:
    has_plain_inputs = not (variant.arrangements or variant.patterns or declaration.inputs)
    if not (has_plain_inputs and declaration.reference) or variant.earlier_calls:
        return False
    length, period = _length_and_period(declaration, variant)
    # Plain indices into the long axis are moved to its last period. Nothing else can follow it.
    movable = [
        spec.values.below
        for spec in declaration.arrays
        if isinstance(spec.values, Indices) and spec.values.padding is None
    ]
    followers = Counter(declaration.computed_sizes) - Counter(
        each for each in movable if each in declaration.axes
    )
    if any(variant.sizes[name] == length for size in followers for name in axes_in(size)):
        return False
    if any(spec.column_major or spec.role == "workspace" for spec in declaration.arrays):
        return False
    for spec in declaration.arrays:
        for shape in variant.shapes_of(spec):
            is_long = shape[:1] == (length,)
            needs_whole_row = spec.is_unique or (isinstance(spec.values, str) and len(shape) == 1)
            elements = prod(shape) // length * period if is_long else prod(shape)
            if (
                length in shape[1:]
                or (is_long and needs_whole_row)
                or 8 * elements > _MOST_PERIOD_BYTES
            ):
                return False
    return length % period == 0


class HugeCase:
    def __init__(self, declaration: Declaration, case: OperatorCase) -> None:
        self._declaration, self._case = declaration, case
        variant = variant_of(declaration, case)
        self._length, self._period = _length_and_period(declaration, variant)
        self._long_axes = [name for name, size in variant.sizes.items() if size == self._length]
        self._small = self._cut_to(self._period)
        small_sizes = variant_of(declaration, self._small).sizes
        self._values = input_values(declaration, self._small, small_sizes)

    def periods(self) -> list[Period]:
        arrays = self._with_high_indices(self._values, self._length)
        periods = []
        for values, role in zip(arrays, self._case.roles, strict=True):
            data = values.ravel().view(np.uint8)
            periods.append(Period(data, data if role == "in" else None))
        return periods

    def upstream(self) -> Upstream:
        seeded = seeded_upstream(self._case.seed)

        def repeated(position: int, result: Any) -> Any:
            if result.shape[:1] != (self._length,):
                return seeded(position, result)
            times = (self._length // self._period, *[1] * (result.ndim - 1))
            return seeded(position, result[: self._period]).repeat(times)

        return repeated

    def judge(self, reference: Reference) -> Callable[[Results], Fault | None]:
        """The results stay on the device, and only their ends are fetched."""
        expected = Expectation(reference, self._small, Inputs(self._values, {}))
        doubled = self._reference_on_two_periods(reference, expected)
        judge = Judge(expected, self._declaration.tolerance)

        def first_fault(results: Results) -> Fault | None:
            for label, wide in expected.wide.items():
                if wide is None or results.get(label) is None:
                    continue
                for start, window, predicted in self._windows(results[label], wide, doubled[label]):
                    if fault := self._fault_in(judge, label, window, wide, predicted, start):
                        return fault
            return None

        return first_fault

    def _windows(
        self, result: Any, once: Values, twice: Values
    ) -> list[tuple[int | None, Any, Values]]:
        """Each part that can be judged: its first row, itself, and its like in `twice`."""
        period, last, shape = self._period, self._length - self._period, tuple(np.shape(result))
        if shape == once.shape == twice.shape:
            return [(None, result, twice)]
        if shape == (self._length, *once.shape[1:]) and twice.shape[:1] == (2 * period,):
            return [(0, result[:period], twice[:period]), (last, result[last:], twice[period:])]
        return []

    def _fault_in(
        self,
        judge: Judge,
        label: Label,
        window: Any,
        once: Values,
        twice: Values,
        start: int | None,
    ) -> Fault | None:
        got, power = np.asarray(on_host(window)), _power_between(once, twice)
        if power is None or (power and got.dtype.name in _TOO_NARROW_FOR_LONG_SUMS):
            return None
        if power:
            got = np.asarray(widened(got) / (self._length / self._period) ** power).astype(
                got.dtype
            )
        # The terms of a sum over the long axis repeat, so their rounding errors may add up.
        slack = self._length * float(np.finfo(np.float32).eps) / 4 if start is None else 0
        fault = judge.value_fault(label, got, slack=slack)
        if fault and start:
            return replace(fault, message=f"counting from row {start:,}, {fault.message}")
        return fault

    def _reference_on_two_periods(self, reference: Reference, expected: Expectation) -> Results:
        def doubled(values: Values, is_long: bool) -> Values:
            return widened(np.concatenate([values, values]) if is_long else values)

        arrays = self._with_high_indices(self._values, 2 * self._period)
        inputs = Inputs(
            [doubled(v, self._is_long(a)) for v, a in zip(arrays, self._case.arrays, strict=True)],
            {
                at: doubled(v, v.shape[:1] == (self._period,))
                for at, v in expected.inputs.upstream.items()
            },
            is_wide=True,
        )
        results = reference.run(self._cut_to(2 * self._period), inputs)
        return {
            label: widened(np.asarray(value))
            for label, value in results.items()
            if value is not None
        }

    def _with_high_indices(self, arrays: list[Values], length: int) -> list[Values]:
        """Indices into the long axis point at its last period."""
        pairs = zip(self._declaration.args, self._case.arguments, strict=True)
        specs = [spec for spec, argument in pairs for _ in argument.arrays]
        moved = []
        for spec, values in zip(specs, arrays, strict=True):
            kind = spec.values if isinstance(spec, ArraySpec) else None
            is_into_long = isinstance(kind, Indices) and kind.below in self._long_axes
            moved.append(np.asarray(values + (length - self._period)) if is_into_long else values)
        return moved

    def _is_long(self, array: Array) -> bool:
        return array.shape[:1] == (self._length,)

    def _cut_to(self, length: int) -> OperatorCase:
        def cut(array: Array) -> Array:
            return (
                replace(array, shape=(length, *array.shape[1:])) if self._is_long(array) else array
            )

        return self._case.with_each_array(cut)


def _length_and_period(declaration: Declaration, variant: Variant) -> tuple[int, int]:
    arrays = build(declaration, variant).arrays
    length = max(max(array.shape[:1], default=1) for array in arrays) or 1
    axes = [declaration.axes[name] for name, size in variant.sizes.items() if size == length]
    return length, period_of(axes[0] if axes else Axis())


def _power_between(once: Values, twice: Values) -> int | None:
    if not is_float(once):
        return 0 if np.array_equal(once, twice) else None
    with np.errstate(all="ignore"):
        for power in _POWERS:
            if np.all(np.abs(twice / 2.0**power - once) <= _SAME_SHARE * magnitude(once)):
                return power
    return None
