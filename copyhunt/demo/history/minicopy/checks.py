"""Refuses what minicopy cannot copy."""

from functools import cache
from itertools import pairwise

from minicopy.runtime import address

# In the order of types.h.
DTYPES = [
    "bool",
    "int32",
    "int64",
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "complex64",
    "complex128",
]


@cache
def type_code(dtype):
    if dtype.name not in DTYPES:
        raise NotImplementedError(f"minicopy has no {dtype}")
    return DTYPES.index(dtype.name)


def checked_pairs(dsts, srcs):
    """The pairs that are not empty."""
    pairs = [(dst, src) for dst, src in zip(dsts, srcs, strict=True) if dst.size]
    spans = []
    for dst, src in pairs:
        if dst.shape != src.shape or not (dst.flags.c_contiguous and src.flags.c_contiguous):
            raise NotImplementedError("minicopy copies contiguous arrays of one shape")
        for array in (dst, src):
            type_code(array.dtype)
            spans.append((address(array), array.nbytes))
    spans.sort()
    for (start, size), (next_start, _) in pairwise(spans):
        if start + size > next_start:
            raise NotImplementedError("minicopy copies arrays that share no memory")
    return pairs
