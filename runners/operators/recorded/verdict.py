"""Judges a call that has no reference by the function's own plain calls.

A plain call has the recorded layout, and its outputs and new memory start out as zeros. The judged
call may have another layout, follows other calls, and finds NaN wherever it has not written.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from copyhunt.config.declaration import Declaration
from copyhunt.model.case import OperatorCase
from copyhunt.model.layout import Bytes, Layout
from copyhunt.model.report import Fault
from copyhunt.model.summaries import CaseSummary
from copyhunt.runners.operators.base import Outcome, Trial
from copyhunt.runners.operators.conversion import field_names
from copyhunt.runners.operators.declared.reference import Reference, results_of
from copyhunt.runners.operators.declared.trial import Verdict, judge_of
from copyhunt.runners.operators.errors import DeclarationError
from copyhunt.runners.operators.judging.bounds import (
    Expectation,
    largest_value,
    magnitude,
    rounding_share,
    widened,
)
from copyhunt.runners.operators.judging.images import arguments_in, image_of
from copyhunt.runners.operators.judging.inputs import Inputs, Values
from copyhunt.runners.operators.judging.judge import Judge
from copyhunt.runners.operators.judging.randomness import differ_widely
from copyhunt.runners.operators.judging.results import RESULT, Label, Results
from copyhunt.runners.operators.recorded.summaries import summary_of

PlainCall = Callable[[OperatorCase, Bytes], Outcome]  # raises UndefinedCaseError if it fails

_MOST_CONDITIONING = 256  # times what rounding explains
_NOISE_FACTOR = 8
_TF32_SHARE = 8 * 2.0**-10  # some of its ulps


class _PlainCalls:
    """They take the place of a reference, though they can only compute in the case's dtypes."""

    took_numpy = False

    def __init__(self, declaration: Declaration, plain: OperatorCase, call: PlainCall) -> None:
        self._declaration, self._layout, self._call = declaration, Layout(plain), call
        self._plain = plain
        self.result_fields: tuple[str, ...] = ()

    def run(self, case: OperatorCase, inputs: Inputs) -> Results:
        arrays = zip(inputs.arrays, self._plain.roles, strict=True)
        zeroed = [np.zeros_like(values) if role == "out" else values for values, role in arrays]
        after, returned = self._call(self._plain, image_of(self._layout, zeroed))
        self.result_fields = field_names(returned)
        arguments = arguments_in(self._layout, after)
        return only_numbers(results_of(self._declaration, self._plain, arguments, returned))


class _PlainExpectation(Expectation):
    def bound(self, label: Label, dtype: np.dtype[Any]) -> Values:
        """A step in the function, as at a test for equality, must not excuse what lies on it.

        A layout changes the order of sums and never an input, so only cancellation is allowed for.
        """
        wide = self.wide[label]
        share = min(1, _MOST_CONDITIONING * rounding_share(self.case, wide.size, dtype))
        noise = np.nan_to_num(np.abs(widened(np.asarray(self.narrow[label])) - wide)).max(initial=0)
        most = share * (magnitude(wide) + largest_value(self.inputs.arrays)) + _NOISE_FACTOR * noise
        return np.asarray(np.minimum(super().bound(label, dtype), most))


class _AllowingTf32(_PlainExpectation):
    """cuDNN and cuBLAS multiply float32 numbers as TF32 in some layouts, and in full in others."""

    def bound(self, label: Label, dtype: np.dtype[Any]) -> Values:
        share = _TF32_SHARE if dtype.name in ("float32", "complex64") else 0
        slack = share * np.nan_to_num(magnitude(self.wide[label]))
        return np.asarray(super().bound(label, dtype) + slack)


class PlainVerdict(Verdict):
    def __init__(
        self,
        reference: Reference,
        case: OperatorCase,
        plain: OperatorCase,
        call: PlainCall,
        *,
        is_summarized: bool,
        has_tf32: bool,
    ) -> None:
        super().__init__(reference, case, Layout(case))
        self._plain_calls = _PlainCalls(reference.declaration, plain, call)
        self._is_summarized, self._is_in_other_layout = is_summarized, case.arrays != plain.arrays
        self._may_switch_to_tf32 = has_tf32 and self._is_in_other_layout

    @property
    def compares_values(self) -> bool:
        return not self._declaration.is_random

    @property
    def trial(self) -> Trial:
        return Trial(self.before, self._faults, self._unjudged, summary=self._summary)

    @cached_property
    def judge(self) -> Judge:
        """Raises DeclarationError if two plain calls differ by more than the order of sums."""
        kind = _AllowingTf32 if self._may_switch_to_tf32 else _PlainExpectation
        expected = kind(self._plain_calls, self._case, self.inputs)
        if differ_widely(expected.narrow, expected.wide):
            raise DeclarationError(
                f"{self._declaration.name} is unsteady: two calls on the same values differ. "
                "That is a race, or else it is random, and needs random = true"
            )
        return judge_of(self._declaration, expected)

    def _wrong_value(self, outcome: Outcome) -> Fault | None:
        if not self.compares_values:
            return None
        plain, results = self._first_plain_results, self._results(outcome)
        results |= {label: plain[label] for label in self._only_spared(results) if label in plain}
        if all(_is_identical(value, results.get(label)) for label, value in plain.items()):
            return None
        self._has_asked_numpy = True
        if (fault := self.judge.first_fault(results)) is None:
            return None
        source = (
            "in the recorded layout" if self._is_in_other_layout else "in a call on zeroed memory"
        )
        return replace(fault, message=fault.message.replace("it should be", f"{source} it is"))

    @cached_property
    def _first_plain_results(self) -> Results:
        return self._plain_calls.run(self._case, self.inputs)

    def _only_spared(self, results: Results) -> list[Label]:
        """A function that returns its results may work in place only when the layout suits it."""
        returns = any(
            label.name == RESULT and value is not None for label, value in results.items()
        )
        if not (returns and self._is_in_other_layout):
            return []
        given = arguments_in(self._layout, self.before)
        before = results_of(self._declaration, replace(self._case, backward=False), given, None)
        inout = {spec.name for spec in self._declaration.arrays if spec.role == "inout"}
        return [k for k, v in before.items() if k.name in inout and _is_identical(v, results[k])]

    def _summary(self) -> CaseSummary | None:
        is_wanted = self._is_summarized and self.compares_values
        return summary_of(self.judge, self.before) if is_wanted else None


def only_numbers(results: Results) -> Results:
    """Anything else that a function returns, such as a dtype or a configuration, is not judged."""

    def is_number(value: Any) -> bool:
        is_array = isinstance(value, np.ndarray | np.generic | int | float | complex)
        return is_array and np.asarray(value).dtype.kind in "biufcV"

    return {label: value if is_number(value) else None for label, value in results.items()}


def _is_identical(plain: Any, other: Any) -> bool:
    if plain is None or other is None:
        return plain is None
    a, b = np.asarray(plain), np.asarray(other)
    return (a.dtype, a.shape) == (b.dtype, b.shape) and a.tobytes() == b.tobytes()
