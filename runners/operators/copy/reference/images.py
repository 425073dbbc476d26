"""A case's memory before the copy, and as it must be after."""

from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from copyhunt.model.case import CopyCase
from copyhunt.model.layout import Bytes, Layout
from copyhunt.runners.operators.canaries import canaries
from copyhunt.runners.operators.copy.reference.casts import Leeway, cast
from copyhunt.runners.operators.copy.reference.values import source_values


class Expectation(NamedTuple):
    before: Bytes
    after: Bytes
    leeway: Bytes  # for each byte of `after`


def initial_image(case: CopyCase, layout: Layout) -> Bytes:
    image = canaries(layout.total)
    for number, pair in enumerate(case.pairs):
        if pair.src.elements:
            values = source_values(pair.src, pair.dst.dtype, case.seed, number)
            layout.parts(image, 2 * number + 1)[...] = values
    return image


def expectation(case: CopyCase, layout: Layout, before: Bytes | None = None) -> Expectation:
    """Copies pair by pair, in list order, each as if through a temporary."""
    before = initial_image(case, layout) if before is None else before
    after, leeway = before.copy(), np.zeros(layout.total, np.uint8)
    read = {layout.buffer_of[index] for index in layout.with_role("in")}
    written: dict[int, set[str]] = {}
    copied = [(2 * number, pair) for number, pair in enumerate(case.pairs) if pair.dst.elements]
    for dst, pair in copied:
        written.setdefault(layout.buffer_of[dst], set()).add(pair.dst.dtype)

    for dst, pair in copied:
        src = dst + 1
        result, allowed = cast(
            layout.parts(after, src),
            pair.src.dtype,
            pair.dst.dtype,
            negate=pair.src.negative != pair.dst.negative,
            conjugate=pair.src.conjugate != pair.dst.conjugate,
        )
        if layout.buffer_of[src] in written:  # what is made from an unsettled value is unsettled
            allowed[layout.bytes(leeway, src).any(axis=(-2, -1))] = Leeway.ANYTHING
        if len(written[layout.buffer_of[dst]]) > 1:  # another dtype may overwrite half of a NaN
            allowed[allowed != Leeway.NONE] = Leeway.ANYTHING
        layout.parts(after, dst)[...] = result
        if pair.dst.buffer:
            layout.bytes(leeway, dst)[...] = allowed[..., None]
        elif allowed.any():
            where = np.broadcast_to(allowed, (*pair.dst.shape, allowed.shape[-1]))
            layout.bytes(leeway, dst)[where != 0] = where[where != 0, None]

    # Poison: every bit of a destination starts out wrong, unless it is also read.
    for dst, _ in copied:
        if layout.buffer_of[dst] not in read:
            bits = f"u{layout.parts(after, dst).itemsize}"
            np.invert(layout.parts(after, dst).view(bits), out=layout.parts(before, dst).view(bits))
    return Expectation(before, after, leeway)


def overlap(layout: Layout) -> Literal["within a pair", "between pairs"] | None:
    """Whether some destination shares a byte with another array, and with which."""
    shared = [index for index in layout.buffer_of if layout.arrays[index].buffer]
    if not shared:
        return None
    untouched, roles = np.empty(layout.total, np.uint8), layout.case.roles
    views = {index: layout.bytes(untouched, index) for index in shared}
    clashes = [
        (a, b)
        for a, b in combinations(shared, 2)
        if "out" in (roles[a], roles[b]) and np.shares_memory(views[a], views[b])
    ]
    if any(a // 2 == b // 2 for a, b in clashes):
        return "within a pair"
    return "between pairs" if clashes else None
