"""Compares a declared operator's results with what its reference expects."""

from functools import cached_property
from typing import Any

import ml_dtypes
import numpy as np

from copyhunt.model.report import Fault, WrongElement
from copyhunt.runners.operators.canaries import UNWRITTEN_BYTE
from copyhunt.runners.operators.judging.bounds import Expectation, is_float, magnitude, widened
from copyhunt.runners.operators.judging.inputs import Inputs, Values
from copyhunt.runners.operators.judging.results import GRADIENT_OF, RESULT, Label, Results

_NUMBER_KINDS = "biufcV"  # ml_dtypes' floats are of kind V
_STAND_INS_FOR_NAN = (-1e3, 1e3)


class Judge:
    def __init__(self, expected: Expectation, tolerance: dict[str, float]) -> None:
        self.expected, self._tolerance = expected, tolerance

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
            if is_float(got) and is_float(wide):
                precision = self._precision(result, got)
                wrong, bound = self._beyond_the_bound(label, got, precision, slack)
            else:  # rounding may tip a comparison, so either run of the reference will do
                wrong, bound = (got != wide) & (got != self.expected.narrow[label]), None
        return _wrong_element(label, got, wide, wrong, bound) if wrong.any() else None

    def whole_bound(self, label: Label, dtype: np.dtype[Any]) -> Values:
        """What it would accept, before there is a result. Infinite where any value will do."""
        narrow, wide = self.expected.narrow[label], self.expected.wide[label]
        if not is_float(wide):
            return np.where(narrow == wide, 0, np.inf)
        # No bound admits these values, so each refinement is made, and only the excused pass.
        hopeless = np.where(np.isfinite(wide), np.full_like(wide, np.nan), 0)
        precision = self._precision(narrow, np.empty(0, dtype))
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

    def _precision(self, result: Any, got: Values) -> np.dtype[Any]:
        """Python's numbers, and what NumPy has widened, are no more exact than the inputs."""
        inputs = self.expected.float_dtypes
        finest = max(inputs, key=lambda dtype: dtype.itemsize, default=got.dtype)
        if finest.itemsize >= got.itemsize:
            return got.dtype
        return (
            finest if finest.itemsize >= 4 or not hasattr(result, "dtype") else np.dtype("float32")
        )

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
                bound = tolerance * magnitude(wide) + float(ml_dtypes.finfo(precision).tiny)
            if slack:
                bound = bound + slack * magnitude(wide)
            wrong = ~(error <= bound) | np.isinf(wide)
            if wrong.any():
                excused = self._excused(label, got) if excused is None else excused
                has_overflowed = np.isinf(got) & (np.sign(widened(got)) == np.sign(wide))
                has_overflowed &= np.abs(wide) + bound >= float(ml_dtypes.finfo(got.dtype).max)
                wrong &= ~(excused | has_overflowed | (np.isinf(bound) & np.isfinite(wide)))
            if not wrong.any() or tolerance is not None or not expected.refine():
                return wrong, bound

    def _excused(self, label: Label, got: Values) -> Values:
        """The elements for which the reference defines no one right value."""
        wide = self.expected.wide[label]
        patterns = {argument.values for argument in self.expected.case.arguments}
        if patterns.isdisjoint(("masked", "infinite", "nan")):
            return np.asarray(~np.isfinite(wide))  # it has overflowed, or left its domain
        # A compensated sum turns an infinity into NaN.
        excused: Values = np.isnan(wide) | (np.isinf(wide) & np.isnan(got))
        if "nan" in patterns:  # libraries disagree on whether max() and its like pass NaN on
            for results in self._with_stand_ins_for_nan:
                excused |= results[label].shape != wide.shape or results[label] != wide
        return excused

    @cached_property
    def _with_stand_ins_for_nan(self) -> list[Results]:
        arrays, upstream = self.expected.inputs
        runs = []
        for stand_in in _STAND_INS_FOR_NAN:
            known = [
                np.where(np.isnan(a), stand_in, widened(a)) if is_float(a) else a for a in arrays
            ]
            runs.append(self.expected.wide_results(Inputs(known, upstream)))
        return runs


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
    is_unwritten = is_float(got) and set(got[at].tobytes()) == {UNWRITTEN_BYTE}
    state = "holds memory that was never written" if is_unwritten else f"is {actual}"
    message = f"{where} {state}; it should be {wanted}{within}"
    if (count := int(np.sum(wrong))) > 1:
        message += f" ({count:,} of {got.size:,} are wrong)"
    element = WrongElement(label.position, at, wanted, actual, argument=label.name, bound=allowed)
    return Fault("wrong_value", message, element=element)


def _number(value: Any, digits: int) -> str:
    number = widened(np.asarray(value)).item()
    return f"{number:.{digits}g}" if isinstance(number, float | complex) else str(number)
