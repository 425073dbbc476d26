"""Tells a NaN that comes from an input from one that the reference makes itself.

The reference is run with numbers in place of the inputs' NaNs. An element that differs between
those runs depends on one of them. A masked-out NaN that the reference multiplies by zero does not.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import combinations

import numpy as np

from copyhunt.runners.operators.errors import DeclarationError, UndefinedCaseError
from copyhunt.runners.operators.judging.bounds import Expectation, is_float, widened
from copyhunt.runners.operators.judging.inputs import Values
from copyhunt.runners.operators.judging.results import Label, Results

_STAND_INS = (-1e3, 0.5, 1e3)
_SAME_SHARE = 1e-6  # a reference's own sums may come in any order


class SpecialValues:
    def __init__(self, expected: Expectation) -> None:
        self._expected = expected

    @cached_property
    def are_in_inputs(self) -> bool:
        return any(
            not np.isfinite(values).all() for values in _read_floats(self._expected).values()
        )

    def depending_on_nan(self, label: Label) -> Values:
        wide = self._expected.wide[label]
        depends = np.zeros(wide.shape, bool)
        alike = [each[label] for each in self._without_nan if np.shape(each[label]) == wide.shape]
        for a, b in combinations(alike, 2):
            are_numbers = ~np.isnan(a) & ~np.isnan(b)
            depends |= are_numbers & ~np.isclose(a, b, rtol=_SAME_SHARE, atol=0)
        return depends

    def changed_by_nan(self, label: Label) -> Values:
        """With those that depend on it, the elements that the reference treats apart for a NaN."""
        wide = self._expected.wide[label]
        changed = np.zeros(wide.shape, bool)
        for results in self._without_nan:
            changed |= np.shape(results[label]) != wide.shape or results[label] != wide
        return changed

    @cached_property
    def _without_nan(self) -> list[Results]:
        return list(with_stand_ins(self._expected, np.isnan))


def with_stand_ins(
    expected: Expectation, is_special: Callable[[Values], Values]
) -> Iterator[Results]:
    """Nothing, if no input has such a value."""
    places = {index: is_special(values) for index, values in _read_floats(expected).items()}
    for stand_in in _STAND_INS if any(each.any() for each in places.values()) else ():
        arrays = [
            np.where(places[index], stand_in, widened(values)) if index in places else values
            for index, values in enumerate(expected.inputs.arrays)
        ]
        with suppress(DeclarationError, UndefinedCaseError):  # it may check its inputs' range
            yield expected.wide_results(expected.inputs._replace(arrays=arrays))


def _read_floats(expected: Expectation) -> dict[int, Values]:
    """By their numbers. An output starts out as NaN, and is not among them."""
    arrays = enumerate(zip(expected.inputs.arrays, expected.case.roles, strict=True))
    return {index: values for index, (values, role) in arrays if is_float(values) and role != "out"}
