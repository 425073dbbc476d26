"""Sums a case's results up in a few numbers.

Each is a sum of all the elements with random signs. Rounding errors then add up like the root of
the sum of their squares, whatever their pattern, while a change in any one element still shows.
"""

import hashlib
from typing import Any

import numpy as np

from copyhunt.model.layout import Bytes
from copyhunt.model.summaries import CaseSummary, ResultSummary
from copyhunt.runners.operators.judging.bounds import is_float, widened
from copyhunt.runners.operators.judging.inputs import Values
from copyhunt.runners.operators.judging.judge import Judge
from copyhunt.runners.operators.judging.results import Label

_SUMS = 8
_MOST_RESULTS = 16
# Times the bounds, which are themselves several times the usual error.
_MARGINS = {1: 1.5, 2: 1.5, 4: 8, 8: 8}  # by the bytes of a real number
_TIE_MARGIN = 6
_LARGEST = 1e100  # so that squares stay finite


def summary_of(judge: Judge, before: Bytes) -> CaseSummary:
    expected = judge.expected
    expected.refine()  # far enough to know how ill-conditioned it is
    labels = [label for label, wide in expected.wide.items() if wide is not None]
    with np.errstate(all="ignore"):
        results = tuple(_summary(judge, label) for label in labels[:_MOST_RESULTS])
    return CaseSummary(expected.case.name, expected.case.operator, _digest(before), results)


def _summary(judge: Judge, label: Label) -> ResultSummary:
    narrow, wide = judge.expected.narrow[label], judge.expected.wide[label]
    got = np.asarray(narrow)
    numbers = _real_numbers(wide)
    is_special = ~np.isfinite(numbers)
    finite = np.where(is_special, 0, numbers).clip(-_LARGEST, _LARGEST)
    if is_float(got):
        precision = judge.precision(narrow, got)
        bound = np.where(np.isfinite(wide), judge.expected.bound(label, precision), 0)
        margin = _MARGINS[precision.itemsize // (2 if precision.kind == "c" else 1)]
        rounding = margin * _size(bound)
    else:
        is_tied = np.isinf(judge.whole_bound(label, got.dtype))
        rounding = _TIE_MARGIN * is_tied.sum() ** 0.5 * (np.ptp(finite) + 1 if finite.size else 0)
    kinds = np.nan_to_num(numbers[is_special], nan=0, posinf=1, neginf=-1)
    special = _digest(np.append(np.flatnonzero(is_special), kinds)) if kinds.size else ""
    sums = tuple(float(finite @ signs) for signs in _signs(finite.size))
    form = f"{got.dtype}{list(got.shape)}"
    return ResultSummary(str(label), form, special, sums, _size(finite), float(rounding))


def _real_numbers(values: Values) -> Values:
    flat = np.ascontiguousarray(widened(values)).ravel()
    return flat.view(np.float64) if flat.dtype.kind == "c" else flat.astype(np.float64)


def _signs(count: int) -> list[Values]:
    """From a hash, which no release of NumPy can change. Each byte has a bit for each sum."""
    bits = np.frombuffer(hashlib.shake_128(b"signs").digest(count), np.uint8)
    return [(bits >> position & 1) * 2.0 - 1 for position in range(_SUMS)]


def _size(values: Values) -> float:
    return float(np.linalg.norm(np.nan_to_num(values, nan=0).clip(-_LARGEST, _LARGEST)))


def _digest(values: Any) -> str:
    return hashlib.sha256(np.ascontiguousarray(values).data).hexdigest()[:12]
