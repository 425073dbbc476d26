"""How far a sound result may lie from the reference in float64.

A bound allows any sound order of summation, but no method that loses digits which the reference
keeps. For an element x of a result that sums n terms, with ulps as shares, it is

    (2 ulp of the result + (6 + sqrt(n) + n/256 + largest input) ulp of float32) * (|x| + rms)
    + 8 * the reference's own error in the case's dtype
    + 2 * how far the exact result moves when the inputs move by their rounding error.

Where inputs repeat their errors add up, so n/4 replaces n/256. An exponential turns the largest
input's size into a relative error. One run can be lucky, so the last two terms are the worst of up
to 16 draws, and each element gets at least their 90th percentile. A tiny or constant case can
cancel exactly in the reference, so it borrows them from a larger one. A float8 result gets one step
of its own size, and the other terms are those of the dtype that it was rounded from.

A bound starts with what rounding alone explains, which costs nothing and suits most results. For
a result beyond it, `refine` measures how ill-conditioned the case is. That only ever widens a
bound, so stopping once the result is within it gives the verdict that all the steps would.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import Any, Protocol

import ml_dtypes
import numpy as np

from copyhunt.model.case import ORDINARY, OperatorCase
from copyhunt.model.dtypes import is_integer, numpy_dtype
from copyhunt.runners.operators.errors import DeclarationError, UndefinedCaseError
from copyhunt.runners.operators.judging.inputs import Inputs, Values
from copyhunt.runners.operators.judging.results import GRADIENT_OF, Label, Results

_RESULT_ULPS = 2  # in the result's dtype
_WORKING_ULPS = 6  # in the accumulator's, for approximate exp, log and rsqrt
_OWN_ERROR_FACTOR = 8  # times the reference's own error in the case's dtype
_SENSITIVITY_FACTOR = 2  # times the effect of moving the inputs
_NUDGE_ULPS = 4
_FIRST_DRAWS, _ALL_DRAWS, _DRAWS_OF_LARGE_CASES = 2, 16, 4
_LARGE_CASE_BYTES = 4 << 20
_COARSEST_ULP = 2.0**-7  # bfloat16's: no kernel computes in float8
_POOLED_QUANTILE, _POOLED_SAMPLE = 0.9, 4099
_MOST_BORROWED_FACTOR = 2000  # the sensitivity of a norm whose eps is 1e-6, with room to spare


class AnyReference(Protocol):
    took_numpy: bool  # in its latest run

    def run(self, case: OperatorCase, inputs: Inputs) -> Results: ...


class Expectation:
    """The reference's results for one case, and a bound for each element."""

    def __init__(
        self,
        reference: AnyReference,
        case: OperatorCase,
        inputs: Inputs,
        neighbours: Callable[[], Iterable["Expectation"]] = tuple,
    ) -> None:
        self.case, self.inputs = case, inputs
        self._reference, self._neighbours = reference, neighbours
        self.narrow = reference.run(case, self.inputs)
        self.has_numpy_dtypes = reference.took_numpy
        self.wide = self.wide_results(self.inputs)
        self._spread: dict[Label, Values] = {}  # in the case's dtype
        self._sensitivity: dict[Label, Values] = {}  # for each relative change of the inputs
        self._borrowed: dict[Label, tuple[float, float]] = {}
        self._largest_input = 0.0
        self._steps = self._refinements()

    def narrow_results(self, inputs: Inputs) -> Results:
        return self._reference.run(self.case, inputs)

    def wide_results(self, inputs: Inputs) -> Results:
        results = self.narrow_results(with_floats_changed(inputs, widened)._replace(is_wide=True))
        return {
            label: None if v is None else widened(np.asarray(v)) for label, v in results.items()
        }

    def bound(self, label: Label, dtype: np.dtype[Any]) -> Values:
        """Infinite where the reference itself has no result in the case's dtype."""
        wide, working_ulp = self.wide[label], _working_ulp(dtype)
        ulp = last_rounding_ulp(self.case, dtype)
        working_error = working_error_of(self.case, wide.size, dtype)
        # An exponent that is rounded at the inputs' size passes that on as a relative error.
        exponent_error = self._largest_input * working_ulp
        share = rounding_share(self.case, wide.size, dtype) + exponent_error
        bound: Values = share * magnitude(wide)
        bound += rounding_floor(dtype) + own_step(wide, dtype)
        if label in self._spread:
            conditioning = _SENSITIVITY_FACTOR * working_error * self._sensitivity[label]
            bound += self._pooled(self._spread[label] + conditioning)
        typical, sensitivity = self._borrowed.get(label, (0, 0))
        bound += (_RESULT_ULPS * ulp + exponent_error) * typical
        bound += _SENSITIVITY_FACTOR * working_error * sensitivity
        if label.name.startswith(GRADIENT_OF) and self._has_pattern("large"):
            # A saturated gradient is what remains of terms as large as the one that flows in.
            bound += exponent_error * largest_value(self.inputs.upstream.values())
        return bound

    def refine(self) -> bool:
        """False once there is nothing left to measure."""
        return next(self._steps, False)

    def _refinements(self) -> Iterator[bool]:
        self._largest_input = largest_value(self.inputs.arrays)
        is_large = self.case.bytes_moved > _LARGE_CASE_BYTES
        for number in range(_DRAWS_OF_LARGE_CASES if is_large else _ALL_DRAWS):
            self._draw(number)
            if number + 1 == _FIRST_DRAWS:
                yield True
        yield True
        for neighbour in self._neighbours():
            self._borrow_from(neighbour)
            yield True

    def _draw(self, number: int) -> None:
        """One run can be lucky, so each draw moves the inputs a little to round them anew.

        Draws come in opposite pairs, so that one of the two crosses any step that lies close by.
        """
        direction = -1 if number % 2 else 1
        random = np.random.default_rng([self.case.seed, number // 2])

        def moved(values: Values, share: float) -> Values:
            wide = widened(values)
            return wide * (1 + direction * share * random.uniform(-1, 1, wide.shape))

        def jittered(values: Values) -> Values:
            return moved(values, input_ulp(values.dtype)).astype(values.dtype)

        def loosened(values: Values) -> Values:
            """Tensor cores add up products of float8 numbers with few digits."""
            return moved(values, _COARSEST_ULP) if is_narrow(values.dtype) else values

        nudge = _NUDGE_ULPS * max(map(_working_ulp, self.float_dtypes), default=1.0)
        with suppress(DeclarationError, UndefinedCaseError):  # it may check its inputs' range
            inputs = with_floats_changed(self.inputs, jittered)
            narrow, wide = self._reference.run(self.case, inputs), self.wide_results(inputs)
            nudged = self.wide_results(
                with_floats_changed(self.inputs, lambda values: moved(values, nudge))
            )
            has_narrow_inputs = any(map(is_narrow, self.float_dtypes))
            loose = (
                self.wide_results(with_floats_changed(inputs, loosened))
                if has_narrow_inputs
                else wide
            )
            for label, exact in self.wide.items():
                if exact is None or not is_float(exact):
                    continue
                gap = partial(_gap, dtype=np.asarray(self.narrow[label]).dtype)
                own_error = np.maximum(
                    gap(self.narrow[label], exact), gap(narrow[label], wide[label])
                )
                spread = np.maximum(
                    _OWN_ERROR_FACTOR * own_error, _SENSITIVITY_FACTOR * gap(loose[label], exact)
                )
                _keep_larger(self._spread, label, spread)
                _keep_larger(self._sensitivity, label, gap(nudged[label], exact) / nudge)

    def _borrow_from(self, neighbour: "Expectation") -> None:
        """Terms can cancel or saturate exactly in the reference, and not in a sound kernel."""
        for number in range(_FIRST_DRAWS):
            neighbour._draw(number)
        for label, sensitivity in neighbour._sensitivity.items():
            typical = _rms(neighbour.wide[label])
            # Where the neighbour lies on a step, such as a tie, its sensitivity has no limit.
            most = _MOST_BORROWED_FACTOR * max(typical, 1)
            conditioning = typical + min(_quantile(sensitivity), most)
            if neighbour._has_pattern("constant"):  # its gradients are far above the case's own
                typical = 0
            earlier = self._borrowed.get(label, (0, 0))
            self._borrowed[label] = max(earlier[0], typical), max(earlier[1], conditioning)

    @cached_property
    def float_dtypes(self) -> list[np.dtype[Any]]:
        arrays = (*self.inputs.arrays, *self.inputs.upstream.values())
        return list({array.dtype for array in arrays if is_float(array)})

    def _has_pattern(self, name: str) -> bool:
        return any(argument.values == name for argument in self.case.arguments)

    def _pooled(self, errors: Values) -> Values:
        """A few draws can be lucky for one element in a million, but not for most of them."""
        if self.case.backward and self._has_pattern("constant"):  # a maximum may pick any element
            return np.full_like(errors, errors.max(initial=0))
        return np.maximum(errors, _quantile(errors))


def rounding_share(case: OperatorCase, elements: int, dtype: np.dtype[Any]) -> float:
    """The share of an element's magnitude that rounding explains, in a result of that many."""
    return _RESULT_ULPS * last_rounding_ulp(case, dtype) + working_error_of(case, elements, dtype)


def last_rounding_ulp(case: OperatorCase, dtype: np.dtype[Any]) -> float:
    """A float8 result is worked out in a wider dtype, which may be that of an input."""
    if not is_narrow(dtype):
        return float(ml_dtypes.finfo(dtype).eps)
    read = (a for a, role in zip(case.arrays, case.roles, strict=True) if role != "out")
    floats = [numpy_dtype(array.dtype) for array in read if not is_integer(array.dtype)]
    return max(map(input_ulp, floats), default=_working_ulp(dtype))


def input_ulp(dtype: np.dtype[Any]) -> float:
    return min(float(ml_dtypes.finfo(dtype).eps), _COARSEST_ULP)


def own_step(wide: Values, dtype: np.dtype[Any]) -> Values | float:
    """A float8 result may be its value's neighbour. Its steps are too coarse for any other use."""
    if not is_narrow(dtype):
        return 0
    limits = ml_dtypes.finfo(dtype)
    size = np.clip(np.nan_to_num(np.abs(wide)), float(limits.tiny), float(limits.max))
    return np.asarray(np.exp2(np.floor(np.log2(size))) * float(limits.eps))


def is_narrow(dtype: np.dtype[Any]) -> bool:
    return dtype.itemsize == 1 and dtype.kind not in "biu"


def rounding_floor(dtype: np.dtype[Any]) -> float:
    return _RESULT_ULPS * float(ml_dtypes.finfo(dtype).smallest_subnormal) + _flushed_below(dtype)


def working_error_of(case: OperatorCase, elements: int, dtype: np.dtype[Any]) -> float:
    """With the ulps that adding the longest possible sum from left to right may lose.

    They grow with the root of its length, but in step with it where equal terms round alike.
    """
    longest_axis = max(max(array.shape, default=1) for array in case.arrays)
    terms = max(longest_axis, max(array.elements for array in case.arrays) / max(elements, 1))
    has_pattern = any(argument.values != ORDINARY for argument in case.arguments)
    has_repeats = has_pattern or any(0 in (array.strides or ()) for array in case.arrays)
    growth = terms**0.5 + terms / (4 if has_repeats else 256)
    return float((_WORKING_ULPS + growth) * _working_ulp(dtype))


def is_float(values: Values) -> bool:
    return values.dtype.kind not in "biu"


def widened(values: Values) -> Values:
    if not is_float(values):
        return values
    return values.astype(np.complex128 if values.dtype.kind == "c" else np.float64, copy=False)


def magnitude(wide: Values) -> Values:
    """An element that came out small was still computed from terms of the usual size."""
    return np.asarray(np.abs(wide) + _rms(wide))


def largest_value(arrays: Iterable[Values]) -> float:
    sizes = [np.abs(widened(array)) for array in arrays if is_float(array)]
    return max((float(each.max(initial=0, where=np.isfinite(each))) for each in sizes), default=0)


def _rms(wide: Values) -> float:
    total = np.vdot(wide, wide).real
    if np.isfinite(total):
        return float(np.sqrt(total / max(wide.size, 1)))
    return _quantile(np.abs(wide))


def _quantile(values: Values) -> float:
    sample = np.ravel(values)[:: values.size // _POOLED_SAMPLE + 1]
    finite = sample[np.isfinite(sample)]
    return float(np.quantile(finite, _POOLED_QUANTILE)) if finite.size else 0.0


def _gap(values: Any, wide: Values, dtype: np.dtype[Any]) -> Values:
    values = widened(np.asarray(values))
    if values.shape != wide.shape:  # the shape depends on the values
        return np.zeros(wide.shape)
    gap = np.abs(values - wide)
    if is_narrow(dtype):
        gap = np.maximum(gap - own_step(wide, dtype), 0)
    return np.asarray(np.nan_to_num(gap, nan=np.inf, posinf=np.inf))


def _keep_larger(largest: dict[Label, Values], label: Label, values: Values) -> None:
    largest[label] = np.asarray(np.maximum(largest.get(label, 0), values))


def with_floats_changed(inputs: Inputs, change: Callable[[Values], Values]) -> Inputs:
    return inputs._replace(
        arrays=[change(array) if is_float(array) else array for array in inputs.arrays],
        upstream={position: change(array) for position, array in inputs.upstream.items()},
    )


@cache
def _working_ulp(dtype: np.dtype[Any]) -> float:
    """A sound kernel adds up in float32 at least."""
    return min(float(ml_dtypes.finfo(dtype).eps), float(np.finfo(np.float32).eps))


def _flushed_below(dtype: np.dtype[Any]) -> float:
    """GPUs may flush float32's subnormal numbers to zero."""
    return min(float(ml_dtypes.finfo(dtype).tiny), float(np.finfo(np.float32).tiny))
