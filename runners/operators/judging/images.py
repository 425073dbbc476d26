"""A case's arrays in one image of memory, and the writes that a call must not make there."""

from typing import Any

import numpy as np

from copyhunt.model.case import OperatorCase
from copyhunt.model.dtypes import numpy_dtype
from copyhunt.model.layout import Bytes, Layout
from copyhunt.model.report import Fault, WrongElement
from copyhunt.runners.operators.canaries import canaries, stray_write
from copyhunt.runners.operators.judging.inputs import Values


def image_of(layout: Layout, arrays: list[Values]) -> Bytes:
    image = canaries(layout.total)
    for index in layout.buffer_of:
        _view(layout, image, index)[...] = arrays[index]
    return image


def changed_input(case: OperatorCase, index: int, at: tuple[int, ...], was: str, now: str) -> Fault:
    places = [(each, position) for each in case.arguments for position in range(len(each.arrays))]
    argument, position = places[index]
    name = f"{argument.name}[{position}]" if argument.is_list else argument.name
    message = f"element {list(at)} of the input {name} went from {was} to {now}"
    element = WrongElement(position, at, was, now, argument=argument.name)
    return Fault("source_changed", message, element=element)


def arguments_in(layout: Layout, image: Bytes) -> list[Any]:
    return layout.case.bind([_view(layout, image, index) for index in range(len(layout.arrays))])


def _view(layout: Layout, image: Bytes, index: int) -> Values:
    array = layout.arrays[index]
    dtype = numpy_dtype(array.dtype)
    if index not in layout.buffer_of:
        return np.empty(array.shape, dtype)
    return layout.parts(image, index).view(dtype)[..., 0]


def unexpected_write(layout: Layout, before: Bytes, after: Bytes) -> Fault | None:
    changed = before != after
    for index in layout.with_role("out", "inout", "workspace"):
        layout.bytes(changed, index)[...] = False
    if not changed.any():
        return None
    for index in layout.with_role("in"):
        elements = layout.bytes(changed, index).any(axis=(-2, -1))
        if elements.any():
            at = tuple(map(int, np.unravel_index(elements.argmax(), elements.shape)))
            was, now = (str(_view(layout, image, index)[at]) for image in (before, after))
            assert isinstance(layout.case, OperatorCase)
            return changed_input(layout.case, index, at, was, now)
    return stray_write(layout, int(changed.argmax()))
