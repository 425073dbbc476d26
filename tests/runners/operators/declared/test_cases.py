import json
from itertools import combinations
from math import prod

import pytest

from copyhunt.model.layout import Layout, is_huge
from tests.paths import ROOT
from tests.runners.operators.declared.projects import cases_of, declaration, operator_of

LISTS = declaration().replace('shape = ["rows", "cols"]', "list = true")


def sizes(cases, axis):
    return {case.arrays[0].shape[axis] for case in cases}


def test_sizes_lie_on_either_side_of_each_power_of_two_up_to_the_maximum():
    cases = cases_of(declaration("axes = { cols = { max = 20000 } }"))
    edges = {(1 << power) + step for power in range(15) for step in (-1, 0, 1)}
    assert edges | {19999, 20000} <= sizes(cases, 1)
    assert max(sizes(cases, 1)) == 20000
    assert {0, 1, 65537} <= sizes(cases, 0)


@pytest.mark.parametrize("suite", ["smoke", "quick", "nightly"])
def test_no_case_leaves_an_axis_or_the_declared_layouts(suite):
    limits = 'axes = { cols = { min = 10, max = 100, multiple_of = 8 } }\nlayouts = ["sliced"]'
    cases = cases_of(declaration(limits), suite)
    assert sizes(cases, 1) <= set(range(16, 100, 8))
    assert not any("transposed" in case.name or "unaligned" in case.name for case in cases)


def test_every_layout_dtype_and_choice_is_tried():
    text = declaration("args.mode = { one_of = [1, 2] }").replace('32"]', '32", "bfloat16"]')
    cases = cases_of(text)
    names = " ".join(case.name for case in cases)
    for layout in ("unaligned", "transposed", "sliced", "broadcast"):
        assert f"double/layout/x-{layout}" in names
    chosen = {(case.arrays[0].dtype, case.arguments[1].constant) for case in cases}
    assert chosen == {(dtype, mode) for dtype in ("float32", "bfloat16") for mode in (1, 2)}


def test_lists_outgrow_a_launch_table_and_have_empty_arrays_anywhere():
    lists = [[prod(array.shape) for array in case.arrays] for case in cases_of(LISTS)]
    assert max(map(len, lists)) > 1000
    for position in (0, 1, -1):
        assert any(len(each) > 2 and any(each) and not each[position] for each in lists)


@pytest.mark.parametrize("text", [declaration(), LISTS])
def test_only_nightly_counts_past_2_31(text):
    [huge] = filter(is_huge, cases_of(text, "nightly"))
    assert max(array.elements for array in huge.arrays) > 1 << 31
    assert not any(map(is_huge, cases_of(text)))


def test_names_outlast_the_seed_and_a_new_limit_while_values_follow_the_seed():
    first, again, other = (cases_of(declaration(), seed=seed) for seed in (0, 0, 1))
    limited = cases_of(declaration("axes = { cols = { max = 4096 } }"))
    names = [case.name for case in first]
    assert first == again
    assert [case.name for case in other] == names
    assert len(set(names)) == len(names)
    assert {case.name for case in limited if "cols=4096" not in case.name} <= set(names)

    at, operator = names.index("double/options/rows=5,cols=37/float32"), operator_of(declaration())
    images = [operator.initial_image(c[at], Layout(c[at])).tobytes() for c in (first, again, other)]
    assert images[0] == images[1] != images[2]


def with_axes(*names, extra=""):
    return declaration(extra).replace('["rows", "cols"]', str(list(names)))


def test_the_size_limit_gives_way_to_the_smallest_legal_sizes():
    text = declaration("axes = { rows = { min = 128 }, cols = { min = 32000 } }")
    families = {case.family for case in cases_of(text)}
    assert families >= {"size", "options", "layout", "values", "mixed"}
    left_out = operator_of(text).too_large("quick", 0, on_gpu=False)
    assert "double/size/rows=4096,cols=32000/float32" in {case.name for case in left_out}


@pytest.mark.parametrize("rank", [3, 6])
def test_each_axis_and_each_pair_of_axes_passes_a_grids_limit(rank):
    text = with_axes(*"abcdef"[: rank - 1], "dim", extra="axes = { dim = { one_of = [64] } }")
    shapes = {case.arrays[0].shape for case in cases_of(text)}
    for axis in range(rank - 1):
        assert any(shape[axis] == 65537 for shape in shapes)
    for a, b in combinations(range(rank - 1), 2):
        assert any(min(shape[a], shape[b]) >= 256 for shape in shapes)


def test_a_pair_is_shortened_where_the_other_axes_are_long():
    axes = "axes = { c = { one_of = [8] }, d = { one_of = [64] } }"
    cases = cases_of(with_axes(*"abcd", extra=axes))
    assert any(case.family == "pair" and min(case.arrays[0].shape[:2]) >= 64 for case in cases)


def test_a_product_passes_the_grids_limit_though_one_axis_is_short():
    shapes = {c.arrays[0].shape for c in cases_of(declaration("axes = { cols = { max = 32 } }"))}
    assert (2049, 32) in shapes


def test_listed_sizes_are_in_every_suite():
    text = declaration("cases = [{ rows = 97, cols = 20480 }, { cols = 11 }]")
    names = {case.name for case in cases_of(text, "smoke")}
    assert {f"double/listed/rows={r},cols={c}/float32" for r, c in ((97, 20480), (5, 11))} <= names


@pytest.mark.parametrize(
    ("kind", "text"),
    [("matrix", declaration()), ("lists", LISTS), ("four axes", with_axes(*"abcd"))],
)
def test_the_released_cases_keep_their_names_and_digests(kind, text):
    released = json.loads((ROOT / "tests/data/released/declared_cases.json").read_text())[kind]
    digests = {case.name: case.digest for case in cases_of(text)}
    assert released.items() <= digests.items()
