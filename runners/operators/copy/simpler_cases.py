"""Proposes simpler versions of a failing case, boldest first."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from copyhunt.model.case import Array, CopyCase, Pair, strides_in_order
from copyhunt.model.dtypes import part_dtype
from copyhunt.model.report import Fault
from copyhunt.runners.operators.base import fewer_earlier_calls
from copyhunt.runners.operators.copy.cases.dense_cases import CAST_LENGTH
from copyhunt.runners.operators.copy.reference.casts import cast

# Dtypes are only ever replaced by one further up, so the cases of one fault end at the same ones.
_PLAINEST = ("float32", "complex64", "int32", "float16", "float64", "int64", "uint8", "complex128")
_PLAINEST_VALUES = (1, -1, 1j, 0)
_MAX_PAIRS_EDITED_SINGLY = 4

Edit = Callable[[Pair], Pair]


def bare_cast(case: CopyCase, fault: Fault) -> CopyCase | None:
    """The failing pair's dtypes with every edge value, and nothing else of the case."""
    if fault.element is None:
        return None
    pair = case.pairs[fault.element.pair]
    dst, src = (Array(array.dtype, (CAST_LENGTH,)) for array in (pair.dst, pair.src))
    return CopyCase(case.name, (Pair(dst, src),))


def single_values(alone: CopyCase, fault: Fault) -> Iterator[CopyCase]:
    """A bare cast of one value: a plain one if that fails too, else the one that was wrong.

    With all the edge values, a change of dtype could slip from this fault to another.
    """
    [pair] = alone.pairs
    plain = (np.array([value], np.complex128).tobytes().hex() for value in _PLAINEST_VALUES)
    fills = [_converted(fill, "complex128", pair.src.dtype) for fill in plain]
    for fill in filter(None, [*fills, fault.element.source_bytes if fault.element else None]):
        yield replace(alone, pairs=(Pair(pair.dst, replace(pair.src, fill=fill)),))


def simpler_cases(case: CopyCase, fault: Fault, *, vary_dtypes: bool) -> Iterator[CopyCase]:
    if case.call != "once":
        yield replace(case, call="once")
    for count in fewer_earlier_calls(case.earlier_calls):
        yield replace(case, earlier_calls=count)
    for pairs in _fewer_pairs(case.pairs, fault):
        yield replace(case, pairs=pairs)
    edits = [*(_dtype_edits(case) if vary_dtypes else ()), *_layout_edits(), *_size_edits(case)]
    singly = range(len(case.pairs)) if 1 < len(case.pairs) <= _MAX_PAIRS_EDITED_SINGLY else ()
    for only in (None, *singly):
        for edit in edits:
            with suppress(ValueError):  # the edit does not suit this pair
                pairs = tuple(edit(p) if only in (None, k) else p for k, p in enumerate(case.pairs))
                if pairs != case.pairs:
                    yield replace(case, pairs=pairs)


def _fewer_pairs(pairs: tuple[Pair, ...], fault: Fault) -> Iterator[tuple[Pair, ...]]:
    if len(pairs) == 1:
        return
    if fault.element:
        yield (pairs[fault.element.pair],)
    size = len(pairs)
    while size := size // 2:
        starts = range(0, len(pairs), size)
        # In a long list, trying every small gap would take longer than it is worth.
        for start in reversed(starts if len(starts) <= 16 else (0, starts[-2], starts[-1])):
            yield pairs[:start] + pairs[start + size :]


def _dtype_edits(case: CopyCase) -> Iterator[Edit]:
    def plainer(dtype: str) -> tuple[str, ...]:
        return _PLAINEST[: _PLAINEST.index(dtype)] if dtype in _PLAINEST else _PLAINEST

    def recast(old: tuple[str, str], dst: str, src: str) -> Edit:
        return lambda p: _recast(p, dst, src) if (p.dst.dtype, p.src.dtype) == old else p

    yield lambda p: _recast(p, _PLAINEST[0], _PLAINEST[0])
    for dst, src in list(dict.fromkeys((p.dst.dtype, p.src.dtype) for p in case.pairs))[:4]:
        yield from (recast((dst, src), both, both) for both in plainer(dst) if dst == src)
        yield from (recast((dst, src), dst, other) for other in plainer(src))
        yield from (recast((dst, src), other, src) for other in plainer(dst))


def _recast(pair: Pair, dst: str, src: str) -> Pair:
    fill = pair.src.fill and _converted(pair.src.fill, pair.src.dtype, src)
    return Pair(replace(pair.dst, dtype=dst, fill=None), replace(pair.src, dtype=src, fill=fill))


def _converted(fill: str, old: str, new: str) -> str:
    parts = np.frombuffer(bytes.fromhex(fill), part_dtype(old)).reshape(1, -1)
    return cast(parts, old, new)[0].tobytes().hex()


def _layout_edits() -> Iterator[Edit]:
    changes: list[Callable[[Array], Array]] = [
        lambda a: Array(a.dtype, a.shape, fill=a.fill),
        lambda a: replace(a, buffer=None),
        lambda a: replace(a, conjugate=False, negative=False),
        lambda a: replace(a, strides=None),
        lambda a: replace(a, strides=a.strides and tuple(map(abs, a.strides))),
        lambda a: replace(a, strides=a.strides and strides_in_order(a.shape, a.axis_order)),
        lambda a: replace(a, offset=0),
        lambda a: replace(a, offset=min(a.offset, 1)),
    ]
    for change in changes:
        yield from _on_each_side(change)
    yield lambda p: Pair(
        p.dst, p.src if p.src.shape == p.dst.shape else Array(p.src.dtype, p.dst.shape)
    )
    yield _flattened
    yield _without_size_1_axes


def _on_each_side(change: Callable[[Array], Array]) -> Iterator[Edit]:
    yield lambda p: Pair(change(p.dst), change(p.src))
    yield lambda p: Pair(change(p.dst), p.src)
    yield lambda p: Pair(p.dst, change(p.src))


def _flattened(pair: Pair) -> Pair:
    if (
        pair.dst.strides
        or pair.src.strides
        or pair.dst.shape != pair.src.shape
        or not pair.dst.shape
    ):
        return pair
    return Pair(*(replace(array, shape=(array.elements,)) for array in (pair.dst, pair.src)))


def _without_size_1_axes(pair: Pair) -> Pair:
    kept = [axis for axis, size in enumerate(pair.dst.shape) if size != 1]
    if not kept or len(pair.src.shape) != len(pair.dst.shape):
        return pair

    def squeezed(array: Array) -> Array:
        strides = array.strides and tuple(array.strides[axis] for axis in kept)
        return replace(array, shape=tuple(array.shape[axis] for axis in kept), strides=strides)

    return Pair(squeezed(pair.dst), squeezed(pair.src))


def _size_edits(case: CopyCase) -> Iterator[Edit]:
    def capped(limit: int, axis: int | None = None) -> Edit:
        return lambda p: Pair(_capped(p.dst, limit, axis), _capped(p.src, limit, axis))

    yield capped(1)
    for axis in range(-1, -1 - max(len(pair.dst.shape) for pair in case.pairs), -1):
        size = max(pair.dst.shape[axis] for pair in case.pairs if len(pair.dst.shape) >= -axis)
        small = (1, 2, 3, 4, 5, 8)
        steps = (size - (size >> shift) for shift in range(1, size.bit_length()))
        yield from (capped(limit, axis) for limit in sorted({*small, *steps}) if limit < size)


def _capped(array: Array, limit: int, axis: int | None) -> Array:
    """Shortens one axis, counted from the end, or all. A dense array stays dense."""
    rank = len(array.shape)
    shape = tuple(
        min(n, limit) if axis in (None, k - rank) else n for k, n in enumerate(array.shape)
    )
    if shape != array.shape and array.strides and array.is_dense:
        return replace(array, shape=shape, strides=strides_in_order(shape, array.axis_order))
    return replace(array, shape=shape)
