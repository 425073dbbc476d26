"""One case of a declared operator in memory: its inputs before the call, and the verdict after."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from math import prod
from typing import Any

import numpy as np

from copyhunt.config.declaration import Declaration
from copyhunt.model.case import OperatorCase
from copyhunt.model.layout import Bytes, Layout
from copyhunt.model.report import Fault
from copyhunt.runners.operators.base import Trial
from copyhunt.runners.operators.canaries import UNWRITTEN_BYTE
from copyhunt.runners.operators.declared.device_screen import DeviceScreen
from copyhunt.runners.operators.declared.reference import Reference, results_of
from copyhunt.runners.operators.declared.variant import Variant, build, is_valid, variant_of
from copyhunt.runners.operators.errors import DeclarationError, UndefinedCaseError
from copyhunt.runners.operators.judging.bounds import Expectation, is_float
from copyhunt.runners.operators.judging.images import arguments_in, image_of, unexpected_write
from copyhunt.runners.operators.judging.inputs import Values, input_values
from copyhunt.runners.operators.judging.judge import Judge
from copyhunt.runners.operators.judging.results import GRADIENT_OF

_FEW = 16  # so few values do not show how large a result usually is
_DEGENERATE = 4  # along a shorter axis, a mean or a norm cancels against its own terms
_MOST_NEIGHBOUR_BYTES = 64 << 20


def values_of(declaration: Declaration, case: OperatorCase) -> list[Values]:
    return input_values(declaration, case, variant_of(declaration, case).sizes)


def make_trial(reference: Reference, case: OperatorCase, layout: Layout) -> Trial:
    declaration = reference.declaration
    arrays = values_of(declaration, case)

    @cache
    def judge() -> Judge:
        expected = Expectation(reference, case, arrays, partial(neighbours, reference, case))
        _check_has_results(reference, expected)
        return Judge(expected, declaration.tolerance)

    screen, before = DeviceScreen.of(reference, case, arrays), image_of(layout, arrays)
    if screen is None:
        judge()  # now, so that a failure of the reference is not taken for the subject's

    def faults(after: Bytes, returned: Any) -> list[Fault]:
        results = results_of(declaration, case, arguments_in(layout, after), returned)
        write = unexpected_write(layout, before, after)
        wrong = None if screen and screen.passes(results) else judge().first_fault(results)
        return [fault for fault in (write and with_advice(write), wrong) if fault]

    return Trial(before, faults)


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
    declaration = reference.declaration
    variant = variant_of(declaration, case)
    sizes = {n: declaration.axes[n].nearest(max(size, _FEW)) for n, size in variant.sizes.items()}
    shapes = tuple(shape if prod(shape) >= _FEW else (_FEW,) for shape in variant.shapes)
    longer = replace(variant, sizes=sizes, shapes=shapes, arrangements={})
    others: list[Variant] = [] if longer == variant else [longer]
    if variant.patterns and "tiny" not in variant.patterns.values():  # whose results are tiny too
        others.append(replace(longer, patterns={}))
    if min([*variant.sizes.values(), *map(prod, variant.shapes)], default=0) < _DEGENERATE:
        others.append(replace(longer, patterns={declaration.main_array.name: "constant"}))
    for other in others:
        built = replace(build(declaration, other), seed=case.seed)
        if is_valid(declaration, other) and built.bytes_moved <= _MOST_NEIGHBOUR_BYTES:
            with suppress(DeclarationError, UndefinedCaseError):
                yield Expectation(reference, built, values_of(declaration, built))
