"""Tells one wrong value from another by the traits of its smallest case."""

from copyhunt.model.case import Array, CopyCase
from copyhunt.model.layout import Layout
from copyhunt.runners.operators.copy.reference.images import overlap


def identity(smallest: CopyCase) -> tuple[object, ...]:
    if how := overlap(Layout(smallest)):
        return (how,)
    pairs = {
        (p.src.dtype, p.dst.dtype, _layout(p.dst) | _layout(p.src), p.src.shape != p.dst.shape)
        for p in smallest.pairs
    }
    traits = sorted((src, dst, sorted(layout), broadcast) for src, dst, layout, broadcast in pairs)
    return smallest.checked_call, len(smallest.pairs) > 1, traits


def _layout(array: Array) -> frozenset[str]:
    traits = {
        "empty": array.elements == 0,
        "0-d": not array.shape,
        "offset": array.offset > 0,
        "shared": array.buffer is not None,
        "lazy": array.conjugate or array.negative,
        "permuted": array.strides is not None and array.is_dense,
        "strided": not array.is_dense,
    }
    return frozenset(name for name, holds in traits.items() if holds)
