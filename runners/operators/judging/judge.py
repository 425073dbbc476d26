"""Compares a declared operator's results with what its reference expects."""

from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np

from copyhunt.model.report import Fault, WrongElement
from copyhunt.runners.operators.canaries import UNWRITTEN_BYTE
from copyhunt.runners.operators.judging.bias import bias_limit, bias_of
from copyhunt.runners.operators.judging.bounds import (
    Expectation,
    is_float,
    magnitude,
    own_step,
    widened,
)
from copyhunt.runners.operators.judging.inputs import Values
from copyhunt.runners.operators.judging.results import GRADIENT_OF, RESULT, Label, Results
from copyhunt.runners.operators.judging.special_values import SpecialValues
from copyhunt.runners.operators.judging.ties import AxisPlaces, Ties

_NUMBER_KINDS = "biufcV"  # ml_dtypes' floats are of kind V
_NAN_ADVICE = "; if a NaN of the inputs need not come out, declare propagates_nan = false"
_LEAST_BYTES_TO_TELL_UNWRITTEN = 4  # a narrower NaN that was computed often has the same bits


class Judge:
    def __init__(
        self,
        expected: Expectation,
        tolerance: dict[str, float],
        *,
        propagates_nan: bool = True,
        axes: Sequence[AxisPlaces] = (),
    ) -> None:
        self.expected, self._tolerance = expected, tolerance
        self._propagates_nan, self._axes = propagates_nan, axes
        self._special, self._ties = SpecialValues(expected), dict[Label, Ties]()
        self.has_doubted = False  # a result lay beyond what rounding alone explains
        self.unjudged: dict[Label, int] = {}  # how many elements
        self.unproven: set[Label] = set()  # zeros would have passed as well

    def first_fault(self, results: Results) -> Fault | None:
        """Where the reference gives None, anything goes."""
        wanted = {label: v for label, v in self.expected.narrow.items() if v is not None}
        counts = [
            sum(label.name == RESULT for label in each) for each in (results, self.expected.narrow)
        ]
        if any(label.name == RESULT for label in wanted) and counts[0] != counts[1]:
            return _wrong(f"the call returned {counts[0]} results; it should return {counts[1]}")
        for label in wanted:
            if fault := self._form_fault(label, results[label]) or self.value_fault(
                label, results[label]
            ):
                return fault
        return None

    def value_fault(self, label: Label, result: Any, *, slack: float = 0) -> Fault | None:
        """`slack` is a further share of the result's magnitude that is allowed."""
        wide = self.expected.wide[label]
        got = np.zeros(wide.shape, np.float32) if result is None else np.asarray(result)
        with np.errstate(all="ignore"):
            if not (is_float(got) and is_float(wide)):
                wrong = self._wrong_integers(label, got)
                return _wrong_element(label, got, wide, wrong, None) if wrong.any() else None
            precision = self.precision(result, got)
            wrong, bound = self._beyond_the_bound(label, got, precision, slack)
            if wrong.any():
                return _wrong_element(label, got, wide, wrong, bound)
            limit = None if slack else self.most_bias(label, precision)
            if limit is not None and (bias := bias_of(got, wide, limit)):
                how = f"{abs(bias):.1%} too {'large' if bias > 0 else 'small'}"
                return _wrong(f"{label} is {how} on average; rounding explains {limit:.2%}")
        return None

    def most_bias(self, label: Label, precision: np.dtype[Any]) -> float | None:
        limit = bias_limit(self.expected, label, precision)
        return None if limit is None else limit + 2 * self._tolerance.get(precision.name, 0)

    def whole_bound(self, label: Label, dtype: np.dtype[Any]) -> Values:
        """What it would accept, before there is a result. Infinite where any value will do."""
        narrow, wide = self.expected.narrow[label], self.expected.wide[label]
        if not is_float(wide):
            is_open = (narrow != wide) | self._tied(label, np.ones(wide.shape, bool), dtype)
            return np.where(is_open, np.inf, self._steps(dtype))
        # No bound admits these values, so each refinement is made, and only the excused pass.
        hopeless = np.where(np.isfinite(wide), np.full_like(wide, np.nan), 0)
        precision = self.precision(narrow, np.empty(0, dtype))
        with np.errstate(all="ignore"):
            wrong, bound = self._beyond_the_bound(label, hopeless, precision, 0)
        return np.where(wrong, np.where(np.isfinite(wide), bound, 0), np.inf)

    def _form_fault(self, label: Label, result: Any) -> Fault | None:
        narrow, wide = self.expected.narrow[label], self.expected.wide[label]
        if result is None and label.name.startswith(GRADIENT_OF):
            hint = "if that is meant, give the argument `gradient = false`"
            return _wrong(f"there is no {label}; {hint}") if np.any(wide) else None
        got = np.asarray(result)
        if got.dtype.kind not in _NUMBER_KINDS:
            return _wrong(f"{label} is {type(result).__name__}; it should be an array")
        if got.shape != np.shape(narrow):
            return _wrong(
                f"{label} has shape {list(got.shape)}; it should be {list(np.shape(narrow))}"
            )
        have_dtypes = hasattr(result, "dtype") and hasattr(narrow, "dtype")  # a float has none
        if have_dtypes and got.dtype not in self.right_dtypes(narrow):
            return _wrong(f"{label} has dtype {got.dtype}; it should be {narrow.dtype}")
        return None

    def right_dtypes(self, narrow: Values) -> list[np.dtype[Any]]:
        """In NumPy a constant such as sqrt(2) widens a result, whether or not that was meant."""
        if not (self.expected.has_numpy_dtypes and is_float(narrow)):
            return [narrow.dtype]
        inputs = self.expected.float_dtypes
        if narrow.dtype in inputs:
            return [narrow.dtype]
        return [narrow.dtype, *(dtype for dtype in inputs if dtype.itemsize < narrow.itemsize)]

    def precision(self, result: Any, got: Values) -> np.dtype[Any]:
        """Python's numbers, and what NumPy has widened, are no more exact than the inputs."""
        inputs = self.expected.float_dtypes
        finest = max(inputs, key=lambda dtype: dtype.itemsize, default=got.dtype)
        if finest.itemsize >= got.itemsize or got.itemsize < 4:
            return got.dtype
        return (
            finest if finest.itemsize >= 4 or not hasattr(result, "dtype") else np.dtype("float32")
        )

    def _wrong_integers(self, label: Label, got: Values) -> Values:
        wide, narrow = self.expected.wide[label], self.expected.narrow[label]
        doubted = (got != wide) & (got != narrow)
        if steps := self._steps(got.dtype):
            doubted &= np.abs(got.astype(np.float64) - wide) > steps
        if not doubted.any():
            return np.asarray(doubted)
        self.has_doubted, tied = True, self._tied(label, doubted, got.dtype)
        self.unjudged[label] = int(tied.sum())
        if tied.all():
            self.unproven.add(label)
        return np.asarray(doubted & ~tied)

    def _steps(self, dtype: np.dtype[Any]) -> int:
        return int(self._tolerance.get(dtype.name, 0))

    def _tied(self, label: Label, doubted: Values, dtype: np.dtype[Any]) -> Values:
        """A tolerance below 1 says how inexact the floats are from which an integer comes."""
        if (tolerance := self._tolerance.get(dtype.name)) == 0:
            return np.zeros_like(doubted)
        if label not in self._ties:
            self._ties[label] = Ties(self.expected, label, self._axes, (tolerance or 0) % 1)
        return self._ties[label].among(doubted)

    def _beyond_the_bound(
        self, label: Label, got: Values, precision: np.dtype[Any], slack: float
    ) -> tuple[Values, Values]:
        expected, wide = self.expected, self.expected.wide[label]
        error = np.abs(widened(got) - wide)
        tolerance, excused = self._tolerance.get(precision.name), None
        while True:
            if tolerance is None:
                bound = expected.bound(label, precision)
            else:
                bound = tolerance * magnitude(wide) + own_step(wide, precision)
                bound += float(ml_dtypes.finfo(precision).tiny)
            if slack:
                bound = bound + slack * magnitude(wide)
            wrong = ~(error <= bound) | np.isinf(wide)
            if wrong.any():
                excused = self._excused(label, got) if excused is None else excused
                has_overflowed = np.isinf(got) & (np.sign(widened(got)) == np.sign(wide))
                has_overflowed &= np.abs(wide) + bound >= float(ml_dtypes.finfo(got.dtype).max)
                wrong &= ~(excused | has_overflowed | (np.isinf(bound) & np.isfinite(wide)))
            if not wrong.any():
                self._count_unjudged(label, bound, excused)
                return wrong, bound
            self.has_doubted = True
            if tolerance is not None or not expected.refine():
                return wrong, bound

    def _excused(self, label: Label, got: Values) -> Values:
        """The elements for which the reference defines no one right value, and right NaNs."""
        wide = self.expected.wide[label]
        if not self._special.are_in_inputs:
            return np.asarray(~np.isfinite(wide))  # it has overflowed, or left its domain
        # A compensated sum turns an infinity into NaN. And if the reference drops a NaN, as
        # fmax() does, the kernel need not.
        excused = np.isnan(wide) | (np.isinf(wide) & np.isnan(got))
        excused |= self._special.changed_by_nan(label)
        return np.asarray(excused & (np.isnan(got) | ~self._must_be_nan(label)))

    def _must_be_nan(self, label: Label) -> Values:
        is_nan = np.isnan(self.expected.wide[label])
        if self._propagates_nan and self._special.are_in_inputs and is_nan.any():
            return np.asarray(is_nan & self._special.depending_on_nan(label))
        return np.zeros(is_nan.shape, bool)

    def _count_unjudged(self, label: Label, bound: Values, excused: Values | None) -> None:
        wide = self.expected.wide[label]
        unjudged = np.isinf(bound) & np.isfinite(wide)
        if excused is not None:
            unjudged |= excused & ~self._must_be_nan(label)
        self.unjudged[label] = int(unjudged.sum())
        would_fail_zeros = ~(unjudged | (np.abs(wide) <= bound)) | np.isinf(wide) & ~unjudged
        should_be_zeros = not unjudged.all() and not np.any(wide, where=~unjudged)
        if wide.size and not (would_fail_zeros.any() or should_be_zeros):
            self.unproven.add(label)


def _wrong(message: str) -> Fault:
    return Fault("wrong_value", message)


def _wrong_element(
    label: Label, got: Values, wide: Values, wrong: Values, bound: Values | None
) -> Fault:
    at = tuple(int(index) for index in np.unravel_index(np.argmax(wrong), np.shape(wrong)))
    digits = 17 if got.itemsize >= 8 else 9
    actual, wanted = (_number(values[at], digits) for values in (got, wide))
    allowed = f"{bound[at]:.3g}" if bound is not None and np.isfinite(bound[at]) else None
    where = f"element {list(at)} of {label}" if at else str(label)
    within = f" ± {allowed}" if allowed else ""
    can_tell = is_float(got) and got.itemsize >= _LEAST_BYTES_TO_TELL_UNWRITTEN
    is_unwritten = can_tell and set(got[at].tobytes()) == {UNWRITTEN_BYTE}
    state = f"is {actual}, and may never have been written" if is_unwritten else f"is {actual}"
    message = f"{where} {state}; it should be {wanted}{within}"
    if (count := int(np.sum(wrong))) > 1:
        message += f" ({count:,} of {got.size:,} are wrong)"
    if np.isnan(wide[at]):
        message += _NAN_ADVICE
    element = WrongElement(label.position, at, wanted, actual, argument=label.name, bound=allowed)
    return Fault("wrong_value", message, element=element)


def _number(value: Any, digits: int) -> str:
    number = widened(np.asarray(value)).item()
    return f"{number:.{digits}g}" if isinstance(number, float | complex) else str(number)
