"""Finds a result of few digits that is too large or too small throughout.

Each element may then lie within its bound. The measure is the slope of the errors against the
right values. A row may share one rounded factor, so rows are the units that must agree on it.
"""

from typing import Any

import numpy as np

from copyhunt.model.case import ORDINARY, OperatorCase
from copyhunt.runners.operators.judging.bounds import (
    Expectation,
    last_rounding_ulp,
    rounding_share,
    widened,
)
from copyhunt.runners.operators.judging.inputs import Values
from copyhunt.runners.operators.judging.results import Label

LEAST_SCORE = 6  # in standard errors; it takes at least its square of rows

_MOST_BYTES = 2
_OWN_BIAS_FACTOR = 8


def least_bias_limit(case: OperatorCase, elements: int, dtype: np.dtype[Any]) -> float | None:
    """None if such a result is not tested. Where values repeat, so do their rounding errors."""
    is_ordinary = all(argument.values == ORDINARY for argument in case.arguments)
    is_broadcast = any(0 in (array.strides or ()) for array in case.arrays)
    if dtype.itemsize > _MOST_BYTES or elements < LEAST_SCORE**2 or is_broadcast or not is_ordinary:
        return None
    return rounding_share(case, elements, dtype) + last_rounding_ulp(case, dtype)


def bias_limit(expected: Expectation, label: Label, dtype: np.dtype[Any]) -> float | None:
    wide = expected.wide[label]
    if (least := least_bias_limit(expected.case, wide.size, dtype)) is None:
        return None
    errors, squares = _sums_by_row(np.asarray(expected.narrow[label]).astype(dtype), wide)
    return least + _OWN_BIAS_FACTOR * abs(float(errors.sum() / (squares.sum() or 1)))


def bias_of(got: Values, wide: Values, limit: float) -> float | None:
    """As a share, if it surely lies beyond the limit."""
    errors, squares = _sums_by_row(got, wide)
    slope = float(errors.sum() / (squares.sum() or 1))
    excess = np.sign(slope) * errors - limit * squares
    return slope if excess.sum() > LEAST_SCORE * np.linalg.norm(excess) else None


def _sums_by_row(got: Values, wide: Values) -> tuple[Values, Values]:
    right, values = widened(wide.astype(got.dtype)), widened(got)
    are_finite = np.isfinite(right) & np.isfinite(values)
    right, values = (np.where(are_finite, each, 0) for each in (right, values))
    rows = (-1, wide.shape[-1] if wide.ndim > 1 else 1)
    return ((values - right) * right).reshape(rows).sum(1), (right * right).reshape(rows).sum(1)
