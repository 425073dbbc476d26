"""One case of a declared operator in memory: its inputs before the call, and the verdict after."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from math import prod
from typing import Any

import numpy as np

from copyhunt.config.declaration import ArraySpec, Declaration
from copyhunt.config.size_expressions import Size
from copyhunt.model.case import OperatorCase
from copyhunt.model.layout import Bytes, Layout
from copyhunt.model.report import Fault
from copyhunt.runners.operators.base import Outcome, Trial, Unjudged
from copyhunt.runners.operators.canaries import UNWRITTEN_BYTE
from copyhunt.runners.operators.declared.device_screen import DeviceScreen
from copyhunt.runners.operators.declared.fitting import settled
from copyhunt.runners.operators.declared.reference import Reference, results_of
from copyhunt.runners.operators.declared.variant import Variant, build, is_valid, variant_of
from copyhunt.runners.operators.errors import DeclarationError, UndefinedCaseError
from copyhunt.runners.operators.judging.bounds import Expectation, is_float
from copyhunt.runners.operators.judging.images import arguments_in, image_of, unexpected_write
from copyhunt.runners.operators.judging.judge import Judge
from copyhunt.runners.operators.judging.randomness import ADVICE, differ_widely
from copyhunt.runners.operators.judging.results import GRADIENT_OF, Results

_FEW = 16  # so few values do not show how large a result usually is
_DEGENERATE = 4  # along a shorter axis, a mean or a norm cancels against its own terms
_MOST_NEIGHBOUR_BYTES = 64 << 20


class Verdict:
    """On the calls of one case."""

    def __init__(self, reference: Reference, case: OperatorCase, layout: Layout) -> None:
        self.reference, self._case, self._layout = reference, case, layout
        self._declaration, self.inputs = reference.declaration, reference.inputs_for(case)
        self.before = image_of(layout, self.inputs.arrays)
        self._screen = DeviceScreen.of(reference, case, self.inputs)
        self._has_asked_numpy = False
        if self._declaration.reference and self._screen is None:
            _ = self.judge  # now, so that a failure of the reference is not taken for the subject's

    @property
    def compares_values(self) -> bool:
        return self._declaration.reference is not None

    @property
    def trial(self) -> Trial:
        return Trial(self.before, self._faults, self._unjudged, self._differ)

    @cached_property
    def judge(self) -> Judge:
        reference, case = self.reference, self._case
        expected = Expectation(reference, case, self.inputs, partial(neighbours, reference, case))
        _check_has_results(reference, expected)
        return judge_of(self._declaration, expected)

    def _faults(self, after: Bytes, returned: Any) -> list[Fault]:
        write = unexpected_write(self._layout, self.before, after)
        wrong = self._wrong_value((after, returned)) or self._objection(after, returned)
        return [fault for fault in (write and with_advice(write), wrong) if fault]

    def _wrong_value(self, outcome: Outcome) -> Fault | None:
        if not self.compares_values:
            return None
        results = self._results(outcome)
        if self._screen and self._screen.passes(results):
            return None
        self._has_asked_numpy, fault = True, self.judge.first_fault(results)
        return None if self.judge.has_doubted and self._is_reference_random else fault

    @cached_property
    def _is_reference_random(self) -> bool:
        """Raises DeclarationError if it is, and there is no judge to take its place."""
        expected = self.judge.expected
        is_random = differ_widely(expected.wide, expected.wide_results(self.inputs))
        if is_random and self._declaration.judge is None:
            raise self.reference.mistake(f"gives random results: {ADVICE}")
        return is_random

    def _objection(self, after: Bytes, returned: Any) -> Fault | None:
        if self._declaration.judge is None:
            return None
        arguments = arguments_in(self._layout, after)
        text = self.reference.objection(self._case, self.inputs, returned, arguments)
        return Fault("wrong_value", f"{self._declaration.judge} says: {text}") if text else None

    def _unjudged(self) -> Unjudged:
        if not self._has_asked_numpy:
            return Unjudged()
        is_unproven = bool(self.judge.unproven) and self._declaration.judge is None
        return Unjudged(sum(self.judge.unjudged.values()), is_unproven)

    def _differ(self, first: Outcome, second: Outcome) -> bool:
        return differ_widely(self._results(first), self._results(second))

    def _results(self, outcome: Outcome) -> Results:
        arguments, order = arguments_in(self._layout, outcome[0]), self.reference.result_fields
        return results_of(self._declaration, self._case, arguments, outcome[1], order)


def judge_of(declaration: Declaration, expected: Expectation) -> Judge:
    places: dict[Size, list[tuple[int, int]]] = defaultdict(list)
    arguments = zip(declaration.args, expected.case.arguments, strict=True)
    specs = (spec for spec, argument in arguments for _ in argument.arrays)
    for index, spec in enumerate(specs):
        if isinstance(spec, ArraySpec) and spec.role == "in":
            for position, size in enumerate(spec.shape or ()):
                places[size].append((index, position))
    return Judge(
        expected,
        declaration.tolerance,
        propagates_nan=declaration.propagates_nan,
        axes=list(places.values())[::-1],  # indices mostly point into the last
    )


def with_advice(fault: Fault) -> Fault:
    if fault.element is None:
        return fault
    advice = f'if that is meant, declare overwrites = ["{fault.element.argument}"]'
    return replace(fault, message=f"{fault.message}; {advice}")


def _check_has_results(reference: Reference, expected: Expectation) -> None:
    """A case in which nothing can be compared must not pass."""
    case = expected.case
    results = {label: wide for label, wide in expected.wide.items() if wide is not None}
    if not results:
        raise reference.mistake("returns nothing, and no argument has the role out or inout")
    if any(wide.dtype.kind in "OSU" for wide in results.values()):
        raise reference.mistake("returns something other than arrays and numbers")
    has_gradients = any(label.name.startswith(GRADIENT_OF) for label in results)
    if case.backward and not has_gradients and all(array.elements for array in case.arrays):
        raise reference.mistake("has no gradients: write it with PyTorch's operations")
    filled = {label: wide for label, wide in results.items() if wide.size}
    undefined = [label for label, wide in filled.items() if is_float(wide) and np.isnan(wide).all()]
    outputs = {argument.name for argument in case.arguments if argument.role == "out"}
    for label in undefined:
        if label.name in outputs and set(np.asarray(expected.narrow[label]).tobytes()) == {
            UNWRITTEN_BYTE
        }:
            raise reference.mistake(f"does not write its argument {label}")
    if filled and len(undefined) == len(filled) and case.group not in ("values", "mixed", "random"):
        raise UndefinedCaseError("the reference gives only NaN")


def neighbours(reference: Reference, case: OperatorCase) -> Iterator[Expectation]:
    """The case with more and other values, with ordinary ones, and with rows that do not vary."""
    if case.recorded:  # it has no axes to vary
        return
    declaration = reference.declaration
    variant = variant_of(declaration, case)
    sizes = {n: declaration.axes[n].nearest(max(size, _FEW)) for n, size in variant.sizes.items()}
    shapes = tuple(shape if prod(shape) >= _FEW else (_FEW,) for shape in variant.shapes)
    longer = settled(declaration, replace(variant, sizes=sizes, shapes=shapes, arrangements={}))
    others: list[Variant] = [] if longer == variant else [longer]
    if variant.patterns and "tiny" not in variant.patterns.values():  # whose results are tiny too
        others.append(replace(longer, patterns={}))
    if min([*variant.sizes.values(), *map(prod, variant.shapes)], default=0) < _DEGENERATE:
        others.append(replace(longer, patterns={declaration.main_array.name: "constant"}))
    for other in others:
        if not is_valid(declaration, other):
            continue
        built = replace(build(declaration, other), seed=case.seed)
        if built.bytes_moved <= _MOST_NEIGHBOUR_BYTES:
            with suppress(DeclarationError, UndefinedCaseError):
                yield Expectation(reference, built, reference.inputs_for(built))
