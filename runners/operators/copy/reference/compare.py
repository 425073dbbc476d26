"""Compares a case's memory with what was expected."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from copyhunt.model.dtypes import show
from copyhunt.model.layout import Bytes, Layout
from copyhunt.model.report import Fault, WrongElement
from copyhunt.runners.operators.canaries import stray_write
from copyhunt.runners.operators.copy.reference.casts import Leeway
from copyhunt.runners.operators.copy.reference.images import Expectation


def find_faults(layout: Layout, expected: Expectation, actual: Bytes) -> list[Fault]:
    """At most one fault each for destinations, sources and the canaries round them."""
    wrong = actual != expected.after
    if not wrong.any():
        return []
    dsts, srcs = layout.with_role("out"), layout.with_role("in")
    for dst in dsts:
        _forgive(layout, dst, wrong, expected.leeway, actual)
    if not wrong.any():
        return []

    faults = []
    for indices, describe in ((dsts, _wrong_value), (srcs, _source_changed)):
        if first := next(_wrong_elements(layout, indices, wrong), None):
            faults.append(describe(layout, *first, expected, actual))
            for index in indices:
                layout.bytes(wrong, index)[...] = False
    if wrong.any():
        # A write that runs through the canaries goes on into the next array, which may be a source.
        faults = [fault for fault in faults if fault.kind != "source_changed"]
        faults.append(stray_write(layout, int(wrong.argmax())))
    return faults


def _forgive(layout: Layout, dst: int, wrong: NDArray[Any], leeway: Bytes, actual: Bytes) -> None:
    allowed = layout.bytes(leeway, dst)[..., 0]
    where = np.nonzero(allowed)
    allowed, values = allowed[where], layout.parts(actual, dst)[where]
    with np.errstate(all="ignore"):
        fine = (
            (allowed == Leeway.ANYTHING)
            | (allowed == Leeway.ANY_NAN) & np.isnan(values)
            | (allowed == Leeway.ONE) & (values == 1)
        )
    layout.bytes(wrong, dst)[tuple(axis[fine] for axis in where)] = False


def _wrong_elements(
    layout: Layout, indices: list[int], wrong: NDArray[Any]
) -> Iterator[tuple[int, tuple[int, ...]]]:
    for index in indices:
        flags = layout.bytes(wrong, index)
        if flags.any():
            position = np.unravel_index(flags.argmax(), flags.shape)
            yield index, tuple(map(int, position[:-2]))


def _wrong_value(
    layout: Layout, dst: int, at: tuple[int, ...], expected: Expectation, actual: Bytes
) -> Fault:
    dst_array, src_array = layout.arrays[dst : dst + 2]
    sources = layout.parts(expected.before, dst + 1)
    source = np.broadcast_to(sources, (*dst_array.shape, sources.shape[-1]))[at]
    before, wanted, got = (
        show(layout.parts(image, dst)[at], dst_array.dtype)
        for image in (expected.before, expected.after, actual)
    )
    shown = show(source, src_array.dtype)
    element = WrongElement(dst // 2, at, wanted, got, shown, source.tobytes().hex())
    what = f"is still {got}" if got == before else f"is {got}"
    cast = f"{src_array.dtype}>{dst_array.dtype}"
    message = f"{cast}: element {list(at)} of pair {dst // 2} {what}; it should be {wanted}"
    return Fault("wrong_value", message, element=element)


def _source_changed(
    layout: Layout, src: int, at: tuple[int, ...], expected: Expectation, actual: Bytes
) -> Fault:
    dtype = layout.arrays[src].dtype
    wanted, got = (show(layout.parts(image, src)[at], dtype) for image in (expected.after, actual))
    message = f"element {list(at)} of source {src // 2} changed from {wanted} to {got}"
    return Fault("source_changed", message, element=WrongElement(src // 2, at, wanted, got))
