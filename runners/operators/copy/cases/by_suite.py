"""Which of the copy's cases each suite has."""

from collections.abc import Iterator
from functools import lru_cache

from copyhunt.config.workloads import (
    FOR_NIGHTLY,
    FOR_QUICK,
    SMALL,
    timed_cases,
    timed_on_new_arrays,
)
from copyhunt.model.case import CopyCase
from copyhunt.model.copy_cases import around
from copyhunt.runners.operators.copy.cases import dense_cases as dense
from copyhunt.runners.operators.copy.cases import layout_cases as laid_out
from copyhunt.runners.operators.copy.cases.random_cases import random_cases


def _smoke(seed: int, on_gpu: bool) -> Iterator[CopyCase]:
    floats = ("float16", "bfloat16", "float32", "float64")
    yield from dense.casts(f"{src}>{dst}" for src in floats for dst in floats)
    yield from dense.casts(("int32>int32", "int64>int64", "int32>float32", "float32>bool"))
    yield from dense.casts(("complex64>complex64", "complex64>complex128"))
    yield from dense.lengths((1, 4, 2049, 65537), dense.COMMON_CASTS[:2])
    yield from dense.offsets((1,), dense.COMMON_CASTS[:2])
    yield from dense.list_lengths((65,))
    yield from (case for case in dense.mixed_lists() if case.name.startswith("mixed/last"))
    yield from timed_cases(list(SMALL)[:4])


def _every_kind() -> Iterator[CopyCase]:
    yield from dense.casts(dense.ALL_CASTS)
    yield from dense.empties()
    yield from dense.mixed_lists()
    yield from dense.ways_of_calling()
    yield from laid_out.shared_buffers()
    yield from laid_out.overlaps()
    yield from laid_out.lazy_views()
    yield from timed_cases(SMALL)
    yield from timed_on_new_arrays(["small/float32>bfloat16"])


def _quick(seed: int, on_gpu: bool) -> Iterator[CopyCase]:
    yield from _every_kind()
    yield from dense.lengths(around(*(1 << power for power in (*range(1, 18), 20))))
    yield from dense.offsets((1, 2, 3, 4))
    yield from dense.list_lengths([*around(32, 64, 110, 128, 256, 448), 1025])
    yield from dense.chunk_counts((320, 321))
    yield from laid_out.layouts()
    yield from random_cases(seed, 40)
    if on_gpu:
        yield from timed_cases(FOR_QUICK)


def _nightly(seed: int, on_gpu: bool) -> Iterator[CopyCase]:
    wider = (*dense.COMMON_CASTS, "bfloat16>bfloat16", "complex128>complex64")
    yield from _every_kind()
    yield from dense.lengths(around(*(1 << power for power in range(1, 21)), 768, 3 << 16), wider)
    yield from dense.offsets((1, 2, 3, 4, 8, 15), wider)
    yield from dense.list_lengths([*around(32, 48, 64, 110, 128, 256, 320, 448), 1025, 2241])
    yield from dense.chunk_counts((319, 320, 321, 2241))
    yield from laid_out.layouts((*laid_out.LAYOUT_CASTS, "complex128>complex128"))
    yield from laid_out.casts_in_other_layouts(dense.ALL_CASTS)
    yield from random_cases(seed, 200)
    yield from dense.huge()
    if on_gpu:
        yield from timed_cases(FOR_NIGHTLY)
        yield from timed_on_new_arrays(["resnet50/float32>float16", "lora", "channels-last"])


@lru_cache(maxsize=2)  # a hunt asks for the same cases at every commit
def cases_of(suite: str, seed: int, on_gpu: bool) -> tuple[CopyCase, ...]:
    generate = {"smoke": _smoke, "quick": _quick, "nightly": _nightly}[suite]
    return tuple(generate(seed, on_gpu))
