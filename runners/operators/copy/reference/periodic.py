"""Describes a case too large to hold twice, as one small period repeated along its first axis."""

from dataclasses import replace

import numpy as np

from copyhunt.model.case import CopyCase, Pair
from copyhunt.model.layout import Bytes, Layout
from copyhunt.runners.operators.canaries import canaries
from copyhunt.runners.operators.copy.reference.images import expectation
from copyhunt.runners.operators.copy.reference.values import ordinary_values
from copyhunt.runners.operators.parts import Period

_ROWS = 4093  # prime: an index that wraps at a power of two lands on other values


def periods(pair: Pair, seed: int) -> tuple[Period, Period]:
    """The destination's and the source's."""
    dst, src = (
        replace(a, shape=(_ROWS, *a.shape[1:]), strides=a.steps) for a in (pair.dst, pair.src)
    )
    model = CopyCase("period", (Pair(dst, src),), seed)
    layout = Layout(model)
    image = canaries(layout.total)
    values = ordinary_values(src.dtype, dst.dtype, seed, src.elements)
    layout.parts(image, 1)[...] = values.reshape(*src.shape, -1)
    before, after, _ = expectation(model, layout, image)

    def period(image: Bytes, index: int) -> Bytes:
        array, buffer = layout.arrays[index], layout.buffer(image, index)
        last_gap = canaries(_ROWS * array.steps[0] * array.itemsize - len(buffer))
        return np.concatenate([buffer, last_gap])

    return Period(period(before, 0), period(after, 0)), Period(period(before, 1), period(after, 1))
