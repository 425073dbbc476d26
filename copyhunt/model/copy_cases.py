"""Shorthand for writing the copy's cases, and the rule on which of them may be huge."""

from collections.abc import Iterable
from dataclasses import replace

from copyhunt.model.case import Array, Call, CopyCase, Pair, strides_in_order

Shape = tuple[int, ...]

_MAX_ROW_BYTES = 1 << 14


def pair(cast: str, shape: int | Shape, *, dst_offset: int = 0, src_offset: int = 0) -> Pair:
    """A contiguous pair. `cast` is written "source>destination"."""
    src, dst = cast.split(">")
    shape = (shape,) if isinstance(shape, int) else shape
    return Pair(Array(dst, shape, offset=dst_offset), Array(src, shape, offset=src_offset))


def strided(cast: str, shape: Shape, dst: Shape | None = None, src: Shape | None = None) -> Pair:
    plain = pair(cast, shape)
    return Pair(replace(plain.dst, strides=dst), replace(plain.src, strides=src))


def column_major(shape: Shape) -> Shape:
    return strides_in_order(shape, tuple(reversed(range(len(shape)))))


def channels_last(shape: Shape) -> Shape:
    return strides_in_order(shape, (0, *range(2, len(shape)), 1))


def into_one_buffer(pairs: Iterable[Pair]) -> list[Pair]:
    """The same pairs with their destinations end to end, as in a gradient bucket."""
    packed, offset = [], 0
    for each in pairs:
        packed.append(Pair(replace(each.dst, buffer="bucket", offset=offset), each.src))
        offset += each.dst.elements
    return packed


def case(name: str, *pairs: Pair, call: Call = "once") -> CopyCase:
    return CopyCase(name, pairs, call=call)


def around(*sizes: int) -> list[int]:
    return sorted({size + step for size in sizes for step in (-1, 0, 1)})


def why_not_periodic(case: CopyCase) -> str | None:
    is_periodic = case.call == "once" and all(
        pair.dst.shape == pair.src.shape and _has_rows(pair.dst) and _has_rows(pair.src)
        for pair in case.pairs
    )
    if is_periodic:
        return None
    return (
        "so each array must have a buffer of its own and rows of at most 16 KiB along its "
        "first axis"
    )


def _has_rows(array: Array) -> bool:
    """Whether the array is equal rows, one after another, in a buffer of its own."""
    is_plain = array == Array(array.dtype, array.shape, array.strides)
    if not (is_plain and array.shape and array.elements and min(array.steps) > 0):
        return False
    row = replace(array, shape=(1, *array.shape[1:]), strides=array.steps)
    return row.end <= array.steps[0] <= _MAX_ROW_BYTES // array.itemsize
