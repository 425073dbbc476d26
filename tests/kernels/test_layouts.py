from dataclasses import replace

import numpy as np
import pytest

from copyhunt.kernels import foreach_copy, plan
from copyhunt.kernels.arrays.dtypes import DTYPES
from copyhunt.kernels.arrays.view import HOST, View
from copyhunt.kernels.planning import table
from copyhunt.kernels.planning.pairs import Pair
from copyhunt.model.case import CopyCase
from copyhunt.model.copy_cases import pair, strided
from copyhunt.runners.operators.copy.cases import dense_cases, layout_cases

pytestmark = pytest.mark.needs("g++")


@pytest.mark.parametrize("specialised", [False, True])
def test_every_layout_of_the_suites(array_rig, request, specialised):
    if specialised:
        request.getfixturevalue("always_specialise")
    cases = [
        *layout_cases.layouts(("float32>bfloat16", "int8>complex128")),
        *layout_cases.shared_buffers(),
        *layout_cases.overlaps(),
        *dense_cases.offsets((1, 2)),
    ]
    small = [case for case in cases if case.bytes_moved < 1 << 20]
    assert [fault for case in small for fault in array_rig.faults(case)] == []


@pytest.mark.parametrize("cast", ["float32>float16", "uint8>uint8", "int8>complex128"])
@pytest.mark.parametrize("shape", [(1, 7, 3), (9, 3, 49), (37, 64, 9), (3, 568, 9), (3, 569, 9)])
def test_planes_up_to_and_past_a_full_tile(array_rig, always_specialise, cast, shape):
    _, rows, columns = shape
    planes = strided(cast, shape, (rows * columns, 1, rows))
    unaligned = replace(planes, src=replace(planes.src, offset=1))
    assert array_rig.faults(CopyCase("planes", (planes, unaligned))) == []


@pytest.mark.slow
def test_100000_pairs_are_one_launch():
    dst, src = np.zeros((100_000, 3), np.float64), np.arange(300_000, dtype="f4").reshape(-1, 3)
    planned = plan(list(dst), list(src))
    planned.run()
    assert (planned.launches, planned.table_bytes) == (1, 32 * 100_000)
    assert np.array_equal(dst, src)


def test_elements_that_are_not_aligned_to_their_size():
    records = np.zeros(1000, [("tag", "u1"), ("value", "f8"), ("wide", "c16")])
    foreach_copy([records["value"]], [np.arange(1000, dtype=np.int32)])
    foreach_copy([records["wide"]], [records["value"]])
    assert np.array_equal(records["wide"], np.arange(1000))
    assert not records["tag"].any()


def test_a_pair_too_long_for_the_kernels_division_is_split(array_rig, monkeypatch):
    monkeypatch.setattr(table, "MAX_ELEMENTS", 100)
    pairs = (
        strided("int16>float32", (3, 5, 77), src=(800, 160, 2)),
        strided("int8>int8", (999,), (3,)),
        strided("int8>int16", (24, 70), src=(1, 24)),
        strided("int8>int16", (40, 3, 5), src=(15, 1, 3)),
        pair("int8>int16", 1013),
    )
    assert array_rig.faults(CopyCase("split", pairs)) == []


def test_parts_of_a_pair_past_2_to_the_32_elements_cover_it_exactly():
    size, byte = 2**32 + 5, DTYPES["uint8"]
    dst, src = (View(start, (size,), (1,), byte, HOST) for start in (2**40, 2**41))
    records = table.build_table([Pair(dst, src)]).data.view(table.COPY_RECORD)
    parts = records[records["first_block"] == np.arange(len(records))]
    assert parts["elements"].max() < 2**31
    assert np.array_equal(parts["dst"][1:], parts["dst"][:-1] + parts["elements"][:-1])
    assert (parts["dst"][0], parts["src"][-1] + parts["elements"][-1]) == (2**40, 2**41 + size)


def test_a_long_list_with_one_odd_pair_keeps_its_fast_code(array_rig):
    lines = []

    def copy(dsts, srcs):
        planned = plan(dsts, srcs)
        lines.extend(planned.explain().splitlines())
        planned.run()

    odd = [strided("float32>bfloat16", (70, 90), src=(1, 70)), pair("int8>complex64", 5)]
    assert (
        array_rig.faults(CopyCase("odd", (*[pair("float32>bfloat16", 1 << 15)] * 40, *odd)), copy)
        == []
    )
    assert len(lines) == 42
    assert all("specialised code; launch 1" in line for line in lines)


def _zeros(*shape):
    return np.zeros(shape, np.float32)


@pytest.mark.parametrize(
    ("dst", "src", "route"),
    [
        (_zeros(4, 5), _zeros(4, 5), "dense"),
        (_zeros(40, 50).T, _zeros(40, 50).T, "dense"),
        (_zeros(40, 50)[::-1, ::-1], _zeros(40, 50)[::-1, ::-1], "dense"),
        (_zeros(2, 1, 100), _zeros(2, 100, 1).transpose(0, 2, 1), "dense"),
        (_zeros(40, 50), _zeros(50, 40).T, "transposed: the fastest axes differ"),
        (_zeros(8, 3, 3, 64).transpose(0, 3, 1, 2), _zeros(8, 64, 3, 3), "transposed_planes"),
        (_zeros(8, 64, 3, 3), _zeros(8, 3, 3, 64).transpose(0, 3, 1, 2), "transposed: "),
        (_zeros(9), _zeros(18)[::2], "strided"),
        (_zeros(9), _zeros(), "strided: the source is broadcast"),
        (_zeros(0, 3), _zeros(0, 3), "skipped: it is empty"),
    ],
)
def test_explain_names_the_route(dst, src, route):
    assert f"pair 0: float32>float32 {dst.shape}: {route}" in plan([dst], [src]).explain()
