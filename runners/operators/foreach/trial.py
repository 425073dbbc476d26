"""The verdict on one call of a list form."""

import re
from typing import Any

import numpy as np

from copyhunt.model.case import OperatorCase
from copyhunt.model.layout import Bytes, Layout
from copyhunt.model.report import Fault
from copyhunt.runners.operators.base import Trial
from copyhunt.runners.operators.conversion import leaves
from copyhunt.runners.operators.foreach.loop import Loop, LoopRefusesError
from copyhunt.runners.operators.judging.images import arguments_in, image_of, unexpected_write
from copyhunt.runners.operators.judging.inputs import Values

_KERNEL_NAME = re.compile(r'"\w+"(?= not implemented)')


def make_trial(case: OperatorCase, layout: Layout, device: str) -> Trial:
    loop = Loop(case, device)
    before = image_of(layout, loop.arrays)
    try:
        wanted = loop.results()
    except LoopRefusesError as error:
        fault = _not_refused(str(error))
        return Trial(before, lambda *_: [fault])

    def faults(after: Bytes, returned: Any) -> list[Fault]:
        is_in_place = loop.calls.overload.is_in_place
        results = arguments_in(layout, after)[0] if is_in_place else leaves(returned)
        found = (unexpected_write(layout, before, after), _wrong_result(loop, wanted, results))
        return [fault for fault in found if fault]

    return Trial(before, faults)


def _not_refused(refusal: str) -> Fault:
    """Such faults are grouped by their messages, so this one leaves out the kernel's name."""
    message = f"it gave a result, but the loop raises {_KERNEL_NAME.sub('it is', refusal)}"
    return Fault("error", message[:500], log=refusal)


def _wrong_result(loop: Loop, wanted: list[Values], results: list[Any]) -> Fault | None:
    """Most results have the loop's very bits, and then no bound need be worked out."""
    if len(results) != len(wanted):
        message = f"the call returned {len(results)} results; it should return {len(wanted)}"
        return Fault("wrong_value", message)
    for step, right, result in zip(loop.steps, wanted, results, strict=True):
        if _is_identical(np.asarray(result), right):
            continue
        if fault := step.judge().first_fault({step.label: result}):
            return fault
    return None


def _is_identical(a: Values, b: Values) -> bool:
    return (a.dtype, a.shape) == (b.dtype, b.shape) and a.tobytes() == b.tobytes()
