"""Cases of contiguous arrays: casts, sizes, alignment and the length of the list."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

from copyhunt.model.case import ITEMSIZES, CopyCase
from copyhunt.model.copy_cases import around, case, pair, strided
from copyhunt.runners.operators.copy.reference.values import EDGE_COUNT

ALL_CASTS = tuple(f"{src}>{dst}" for src, dst in product(ITEMSIZES, repeat=2))
# A plain copy, a widening and a narrowing cast, and the narrowest and the wider elements.
COMMON_CASTS = (
    "float32>float32",
    "float16>float32",
    "float32>bfloat16",
    "uint8>uint8",
    "float64>int64",
)
# Every edge value, and a tail after the last whole vector.
CAST_LENGTH = EDGE_COUNT + 3

_CHUNK = 65536  # PyTorch's, which many kernels copy
_LARGEST_CHUNK = 1 << 24


def casts(names: Iterable[str]) -> Iterator[CopyCase]:
    """Aligned and unaligned, since kernels often have a cast for each."""
    for cast in names:
        unaligned = pair(cast, CAST_LENGTH, dst_offset=1, src_offset=1)
        yield case(f"cast/{cast}", pair(cast, CAST_LENGTH), unaligned)


def lengths(sizes: Iterable[int], names: Iterable[str] = COMMON_CASTS) -> Iterator[CopyCase]:
    for size, cast in product(sizes, names):
        yield case(f"length/{size}/{cast}", pair(cast, size))


def offsets(steps: Iterable[int], names: Iterable[str] = COMMON_CASTS) -> Iterator[CopyCase]:
    for step, cast in product(steps, names):
        for dst, src in ((0, step), (step, 0), (step, step)):
            pairs = (pair(cast, size, dst_offset=dst, src_offset=src) for size in (4, 4096, 5001))
            yield case(f"offset/dst+{dst},src+{src}/{cast}", *pairs)


def list_lengths(counts: Iterable[int]) -> Iterator[CopyCase]:
    for count, cast in product(counts, ("float32>float32", "float32>float16")):
        yield case(f"list/{count}/{cast}", *(pair(cast, 1 + 7 * k % 24) for k in range(count)))


def chunk_counts(counts: Iterable[int]) -> Iterator[CopyCase]:
    """Fills a launch's table of chunks inside a tensor, and at its end with more to come."""
    for count in counts:
        sizes = (3, (count - 2) * _CHUNK + 1, 5, _CHUNK + 1)
        yield case(f"chunks/{count}", *(pair("uint8>uint8", size) for size in sizes))


def empties() -> Iterator[CopyCase]:
    patterns = {
        "only": [0],
        "first": [0, 5],
        "last": [5, 0],
        "scattered": [1, 1, 0, 1, 0],
        "after-a-full-chunk": [_CHUNK, 0, 3],
        "1000": [0] * 1000,
        "1000-then-one": [0] * 1000 + [3],
        **{f"last-of-{count}": [2] * (count - 1) + [0] for count in around(64)},
    }
    for (name, sizes), cast in product(patterns.items(), COMMON_CASTS[:2]):
        yield case(f"empty/{name}/{cast}", *(pair(cast, size) for size in sizes))
    shapes = ((3, 0, 2), (4,), (0, 7))
    yield case("empty/with-other-axes", *(pair("float32>float32", shape) for shape in shapes))


def mixed_lists() -> Iterator[CopyCase]:
    """One pair differs from the rest: the list's dtype cannot be taken from any one of them."""
    odd_ones = ("float32>bfloat16", "float16>float32", "float32>int32", "float64>float64")
    for cast, (where, position) in product(odd_ones, (("first", 0), ("middle", 2), ("last", 4))):
        pairs = [pair("float32>float32", 300 + k) for k in range(5)]
        pairs[position] = pair(cast, 300)
        yield case(f"mixed/{where}/{cast}", *pairs)
    yield case("mixed/destinations", *(pair(f"float32>{d}", 300) for d in ("float16", "float64")))
    yield case("mixed/same-size", *(pair(f"float32>{d}", 300) for d in ("float16", "bfloat16")))
    yield case("mixed/every-dtype", *(pair(f"{dtype}>{dtype}", 300) for dtype in ITEMSIZES))


def ways_of_calling() -> Iterator[CopyCase]:
    """Faults of state kept between calls: a stale plan, or a table that a graph outlives."""
    for count, cast in product((1, 70), COMMON_CASTS[:2]):
        pairs = [pair(cast, 1000 + k) for k in range(count)]
        yield case(f"repeat/{count}/{cast}", *pairs, call="repeat")
        yield case(f"graph/{count}/{cast}", *pairs, call="graph")
        yield replace(case(f"again/{count}/{cast}", *pairs), earlier_calls=1)


def huge() -> Iterator[CopyCase]:
    # Well past each limit: an offset kept for each chunk wraps only if a chunk starts beyond it.
    for limit, cast, size in (
        ("2^31", "int8>uint8", 2**31),
        ("2^32", "uint8>uint8", 2**32),
        ("2^32-bytes", "float32>float16", 2**30),
    ):
        yield case(f"huge/past-{limit}/{cast}", pair(cast, size + _LARGEST_CHUNK + 1))
    # Few elements, but offsets past 2^31 and 2^32.
    yield case("huge/real-parts", strided("float32>float32", (2**28 + 2**22,), src=(2,)))
    yield case("huge/wide-source", strided("uint8>uint8", (2**20 + 2**16,), src=(4099,)))
    yield case("huge/wide-destination", strided("uint8>uint8", (2**20 + 2**16,), dst=(4099,)))
    yield case("huge/strided", strided("int8>int8", (2**29 + 2**22, 2, 2), src=(4, 1, 2)))
    yield case("huge/transposed", strided("int8>int8", (2**19 + 2**12, 64, 64), src=(4096, 1, 64)))
