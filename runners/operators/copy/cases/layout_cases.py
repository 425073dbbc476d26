"""Cases of arrays that are not contiguous, or that share memory."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import permutations, product

from copyhunt.model.case import Array, CopyCase, Pair, strides_in_order
from copyhunt.model.copy_cases import (
    Shape,
    case,
    channels_last,
    column_major,
    into_one_buffer,
    pair,
    strided,
)

LAYOUT_CASTS = ("float32>float32", "float32>float16", "uint8>float64")


def layouts(names: Iterable[str] = LAYOUT_CASTS) -> Iterator[CopyCase]:
    for cast in names:
        for name, each in _layouts(cast):
            yield case(f"layout/{name}/{cast}", each)
        odd_one = strided(cast, (40, 30), src=(1, 40))
        yield case(f"layout/one-in-a-list/{cast}", pair(cast, 99), odd_one, pair(cast, (40, 30)))


def casts_in_other_layouts(names: Iterable[str]) -> Iterator[CopyCase]:
    for cast in names:
        gapped, transposed = strided(cast, (259,), src=(2,)), strided(cast, (33, 34), src=(1, 33))
        yield case(f"strided-cast/{cast}", gapped, transposed)


def _layouts(cast: str) -> Iterator[tuple[str, Pair]]:
    shape: Shape
    yield "0-d", pair(cast, ())
    for shape in ((2, 3), (31, 33), (64, 64), (65, 129), (3, 1000), (1000, 3), (1025, 1027)):
        yield f"transposed-source/{_name(shape)}", strided(cast, shape, src=column_major(shape))
        yield f"transposed-destination/{_name(shape)}", strided(cast, shape, column_major(shape))
    yield "both-transposed", strided(cast, (31, 33), (1, 31), (1, 31))
    for shape in ((1, 2, 2, 2), (5, 70, 3, 3), (2, 3, 19, 23)):
        yield f"to-channels-last/{_name(shape)}", strided(cast, shape, channels_last(shape))
        yield f"from-channels-last/{_name(shape)}", strided(cast, shape, src=channels_last(shape))
    for order in list(permutations(range(3)))[1:]:
        strides = strides_in_order((17, 18, 19), order)
        yield f"permuted/{''.join(map(str, order))}", strided(cast, (17, 18, 19), src=strides)
    yield "12-axes", strided(cast, (2,) * 12, src=column_major((2,) * 12))
    yield "size-1-stride", strided(cast, (2, 1, 100), (100, 100, 1), (100, 1, 1))
    yield "every-other-source", strided(cast, (5001,), src=(2,))
    yield "every-third-destination", strided(cast, (5001,), dst=(3,))
    yield "same-gaps", strided(cast, (37, 50), (64, 1), (64, 1))
    yield "padded-rows", strided(cast, (37, 50), (53, 1), (64, 1))
    yield "large-padded-rows", strided(cast, (1031, 1021), src=(1024, 1))
    yield "sliced-transpose", strided(cast, (40, 50), (101, 2), (3, 130))
    yield "sliding-window-source", strided(cast, (50, 8), src=(1, 1))
    yield "reversed-source", strided(cast, (1001,), src=(-1,))
    yield "reversed-destination", strided(cast, (1001,), dst=(-1,))
    yield "both-reversed", strided(cast, (37, 50), (-50, -1), (-50, -1))
    yield "flipped-transpose", strided(cast, (37, 50), (-50, 1), (-1, 37))
    yield "expanded-source", strided(cast, (37, 50), src=(0, 1))
    for name, shape in (("scalar", ()), ("row", (50,)), ("column", (37, 1))):
        yield f"broadcast-{name}", Pair(pair(cast, (37, 50)).dst, pair(cast, shape).src)


def shared_buffers() -> Iterator[CopyCase]:
    """Views of one buffer that share no written byte."""
    for cast in LAYOUT_CASTS:
        sizes = (3, 4096, 1, 5000, 17)
        yield case(f"views/bucket/{cast}", *into_one_buffer(pair(cast, size) for size in sizes))
        column = strided(cast, (300,), dst=(4,))
        columns = [replace(column.dst, buffer="a", offset=k) for k in (0, 1, 3)]
        yield case(f"views/columns/{cast}", *(Pair(dst, column.src) for dst in columns))
        plain = pair(cast, 300)
        yield case(
            f"views/one-source/{cast}", *[Pair(plain.dst, replace(plain.src, buffer="a"))] * 3
        )
    yield case("views/even-to-odd", Pair(_in("a", 999, 1, stride=2), _in("a", 999, stride=2)))
    yield case("views/adjacent-halves", Pair(_in("a", 999, 999), _in("a", 999)))


def overlaps() -> Iterator[CopyCase]:
    for size in (8, 5000, 300_000):
        a, b, c = (_in(name, size) for name in "abc")
        yield case(f"overlap/shifted-up/{size}", Pair(_in("a", size, 1), a))
        yield case(f"overlap/shifted-down/{size}", Pair(a, _in("a", size, 4)))
        yield case(f"overlap/reversed/{size}", Pair(a, _in("a", size, stride=-1)))
        yield case(f"overlap/widened/{size}", Pair(replace(a, dtype="float64"), a))
        yield case(f"overlap/read-after-write/{size}", Pair(b, a), Pair(c, b))
        yield case(f"overlap/write-after-read/{size}", Pair(c, b), Pair(b, a))
        yield case(f"overlap/write-after-write/{size}", Pair(c, a), Pair(c, b))
        yield case(f"overlap/last-element/{size}", Pair(b, a), Pair(c, _in("b", size, size - 1)))
    yield case("overlap/same-view", Pair(_in("a", 300), _in("a", 300)))
    square = Array("float32", (100, 100), buffer="a")
    yield case("overlap/transposed", Pair(square, replace(square, strides=(1, 100))))


def lazy_views() -> Iterator[CopyCase]:
    """PyTorch's conjugate and negative bits."""
    casts = ("complex64>complex64", "complex128>complex64")
    for cast, side in product(casts, ("source", "destination", "both")):
        plain = pair(cast, 300)
        dst = replace(plain.dst, conjugate=side != "source")
        src = replace(plain.src, conjugate=side != "destination")
        yield case(f"lazy/conjugate-{side}/{cast}", Pair(dst, src))
    for cast in ("float32>float32", "float32>float64"):
        plain = pair(cast, 300)
        yield case(
            f"lazy/negative-source/{cast}", Pair(plain.dst, replace(plain.src, negative=True))
        )


def _in(buffer: str, size: int, offset: int = 0, *, stride: int = 1) -> Array:
    return Array("float32", (size,), None if stride == 1 else (stride,), offset, buffer)


def _name(shape: Shape) -> str:
    return "x".join(map(str, shape))
