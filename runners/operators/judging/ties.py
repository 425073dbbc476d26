"""Finds the integers of a result that have more than one right value.

There are three ways to have one. The reference's own integer changes as its inputs move by their
rounding error, as at a half between two levels of a quantizer. It comes of a NaN or an infinity,
which no integer can hold. Or it is an index that changes when the things that it chooses among are
put in another order, as where scores have underflowed to equal zeros.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from copyhunt.runners.operators.errors import DeclarationError, UndefinedCaseError
from copyhunt.runners.operators.judging.bounds import (
    Expectation,
    input_ulp,
    widened,
    with_floats_changed,
    working_error_of,
)
from copyhunt.runners.operators.judging.inputs import Inputs, Values
from copyhunt.runners.operators.judging.results import Label, Results
from copyhunt.runners.operators.judging.special_values import with_stand_ins

# Where one axis lies: the number of each array that has it, and its position in that array's shape.
AxisPlaces = Sequence[tuple[int, int]]

_DRAWS = 16
_LEAST_ULPS = 256  # in float32; far more than a kernel's error, so that one draw of a pair crosses
_MOST_BYTES_FOR_ULPS = 4
_AGREEING_SHARE = 0.9
_DEEPER_UNDERFLOW = 1.25  # a GPU flushes exp(-88) to zero, where the host goes on to exp(-104)


class Ties:
    """Of one result. It looks only as far as it must, since each look runs the reference."""

    def __init__(
        self, expected: Expectation, label: Label, axes: Sequence[AxisPlaces], least_move: float
    ) -> None:
        self._expected, self._label, self._axes = expected, label, axes
        self._least_move, self._wide = least_move, expected.wide[label]
        self._found = np.zeros(self._wide.shape, bool)
        self._looks = self._other_results()

    def among(self, doubted: Values) -> Values:
        """Those of the doubted elements that have another right value."""
        while (doubted & ~self._found).any() and (other := next(self._looks, None)) is not None:
            if other.shape == self._wide.shape:
                self._found |= other != self._wide
        return np.asarray(doubted & self._found)

    def _other_results(self) -> Iterator[Values]:
        if not self._expected.float_dtypes:
            return
        for results in with_stand_ins(self._expected, lambda values: ~np.isfinite(values)):
            yield results[self._label]
        for number in range(_DRAWS):
            with suppress(DeclarationError, UndefinedCaseError):  # it may check its inputs' range
                yield self._expected.wide_results(self._moved(number))[self._label]
        for places in self._axes:
            with suppress(DeclarationError, UndefinedCaseError):
                yield from self._in_other_orders(places)

    def _moved(self, number: int) -> Inputs:
        """Draws come in opposite pairs, so that one of the two crosses any step that lies close."""
        case, direction = self._expected.case, -1 if number % 2 else 1
        random = np.random.default_rng([case.seed, number // 2])

        def moved(values: Values) -> Values:
            working = np.dtype("float32" if values.itemsize <= _MOST_BYTES_FOR_ULPS else "float64")
            share = max(
                input_ulp(values.dtype),
                _LEAST_ULPS * input_ulp(working),
                working_error_of(case, self._wide.size, working),
                self._least_move,
            )
            draw = random.uniform(-0.5, 0.5, values.shape)
            return np.asarray(
                widened(values) * (1 + direction * share * (draw + np.copysign(0.5, draw)))
            )

        return with_floats_changed(self._expected.inputs, moved)

    def _in_other_orders(self, places: AxisPlaces) -> Iterator[Values]:
        inputs, case = self._expected.inputs, self._expected.case
        index, position = places[0]
        size = inputs.arrays[index].shape[position]
        if size < 2 or not 0 <= self._wide.min(initial=0) <= self._wide.max(initial=0) < size:
            return
        random, straight = np.random.default_rng(case.seed), np.arange(size)
        if not self._follows(places, straight[::-1], random):
            return
        orders = [straight[::-1]]
        if self._follows(places, np.roll(straight, 1), random):  # as choosing by groups does not
            orders += [random.permutation(size) for _ in range(_DRAWS)]
        if any(argument.values == "large" for argument in case.arguments):
            inputs = with_floats_changed(inputs, lambda v: (v * _DEEPER_UNDERFLOW).astype(v.dtype))
        for order in orders:
            results = self._expected.narrow_results(_reordered(inputs, places, order))
            yield self._traced_back(results, order)

    def _follows(self, places: AxisPlaces, order: Values, random: np.random.Generator) -> bool:
        """Whether the result holds indices into that axis, to judge by inputs that have no ties."""
        run = self._expected.wide_results
        distinct = with_floats_changed(
            self._expected.inputs, lambda v: random.uniform(0.1, 1, v.shape)
        )
        plain, reordered = run(distinct)[self._label], run(_reordered(distinct, places, order))
        traced = self._traced_back(reordered, order)
        return traced.shape == plain.shape and bool(np.mean(traced == plain) >= _AGREEING_SHARE)

    def _traced_back(self, results: Results, order: Values) -> Values:
        return np.asarray(order.take(np.asarray(results[self._label], np.int64), mode="clip"))


def _reordered(inputs: Inputs, places: AxisPlaces, order: Values) -> Inputs:
    arrays = list(inputs.arrays)
    for index, position in places:
        arrays[index] = arrays[index].take(order, position)
    return inputs._replace(arrays=arrays)
