"""The reference: the single-tensor operation at each position of the lists, on copies.

Where the loop gives NaN or an infinity the list form must too, and any NaN will do for either. A
complex result that is not finite is not judged, and neither is a NaN that comes of infinite inputs.
"""

from functools import cached_property
from typing import Any

import numpy as np

from copyhunt.config.declaration import ArraySpec, Range
from copyhunt.model.case import ORDINARY, OperatorCase
from copyhunt.runners.operators.conversion import on_host, to_torch
from copyhunt.runners.operators.errors import (
    DeclarationError,
    UndefinedCaseError,
    is_machine_failure,
)
from copyhunt.runners.operators.foreach.calls import LISTED_KINDS, Calls
from copyhunt.runners.operators.foreach.editing import lists_of
from copyhunt.runners.operators.judging.bounds import Expectation, widened
from copyhunt.runners.operators.judging.inputs import Inputs, Values, array_values
from copyhunt.runners.operators.judging.judge import Judge
from copyhunt.runners.operators.judging.results import RESULT, Label, Results

# No power or product of these overflows int32, which would leave the result undefined.
_SMALL_INTEGERS = Range(-9, 9)


class LoopRefusesError(UndefinedCaseError):
    """Its message is what the single-tensor operation raised."""


def values_of(case: OperatorCase) -> list[Values]:
    """They do not depend on the list's length, so a list keeps its values as it is cut short."""
    filled = []
    for position, argument in enumerate(case.arguments):
        random = np.random.default_rng([case.seed, position])
        for array in argument.arrays:
            is_small = "int" in array.dtype and argument.values == ORDINARY
            limits = _SMALL_INTEGERS if is_small else None
            spec = ArraySpec(argument.name, None, (array.dtype,), argument.name, values=limits)
            filled.append(
                array_values(spec, array, argument.values, {}, random, case.seed + position)
            )
    return filled


class Loop:
    def __init__(self, case: OperatorCase, device: str) -> None:
        self.case, self.device, self.calls = case, device, Calls(case)
        self.arrays = values_of(case)

    @cached_property
    def steps(self) -> list["Step"]:
        calls = self.calls
        if any(len(argument.arrays) != calls.count for argument in lists_of(self.case)):
            raise LoopRefusesError("ValueError: the lists differ in length")
        named = list(zip(calls.parameters, calls.values(self.case.bind(self.arrays)), strict=True))
        return [
            Step(self, n, [v[n] if each.kind in LISTED_KINDS else v for each, v in named])
            for n in range(calls.count)
        ]

    def results(self) -> list[Values]:
        """Raises LoopRefusesError."""
        return [step.result(step.arrays) for step in self.steps]


class Step:
    """One position of the loop. It is the reference by which that position's bound is measured."""

    took_numpy = False

    def __init__(self, loop: Loop, position: int, items: list[Any]) -> None:
        self._loop, self._items = loop, items
        overload = loop.calls.overload
        name = overload.parameters[0].name if overload.is_in_place else RESULT
        self.label = Label(name, position, is_one_of_several=True)
        self.arrays = [item for item in items if isinstance(item, np.ndarray)]

    def result(self, arrays: list[Values]) -> Values:
        calls = self._loop.calls
        function = calls.single_name  # whose absence is no refusal
        tensors = (to_torch(np.asarray(array), self._loop.device) for array in arrays)
        items = [next(tensors) if isinstance(item, np.ndarray) else item for item in self._items]
        try:
            result = calls.single(items)
        except Exception as error:
            summary = f"{type(error).__name__}: {next(iter(str(error).strip().splitlines()), '')}"
            # A TypeError says that it takes other arguments than the list form does.
            if isinstance(error, TypeError):
                raise UndefinedCaseError(f"torch.{function} raised {summary}"[:300]) from error
            if is_machine_failure(error):
                raise DeclarationError(f"torch.{function} raised {summary}") from error
            raise LoopRefusesError(summary) from error
        return np.asarray(on_host(result))

    def run(self, case: OperatorCase, inputs: Inputs) -> Results:
        return {self.label: self.result(inputs.arrays)}

    def judge(self) -> Judge:
        return _LoopJudge(Expectation(self, self._loop.case, Inputs(self.arrays, {})), tolerance={})


class _LoopJudge(Judge):
    def _wrong_integers(self, label: Label, got: Values) -> Values:
        """The list form must break a tie as the loop does."""
        return np.asarray(got != self.expected.narrow[label])

    def _must_be_nan(self, label: Label) -> Values:
        return np.zeros(self.expected.wide[label].shape, bool)  # `_excused` has its own rule

    def _excused(self, label: Label, got: Values) -> Values:
        """Unlike a user's reference, the loop also defines where a result is infinite or NaN.

        Not so for complex numbers, nor for a NaN that comes of infinite inputs: those depend on
        the order of the operations. For that reason too, NaN may stand for an infinity.
        """
        expected = self.expected
        narrow, wide = widened(expected.narrow[label]), expected.wide[label]
        is_defined = np.isinf(wide) & (narrow == wide)
        if not any(np.isinf(widened(array)).any() for array in expected.inputs.arrays):
            is_defined |= np.isnan(wide) & np.isnan(narrow)
        is_defined &= wide.dtype.kind != "c"
        return np.asarray(~np.isfinite(wide) & (~is_defined | np.isnan(got) | (got == wide)))
