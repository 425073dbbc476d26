import json
from itertools import product

import pytest

from copyhunt.config import workloads
from copyhunt.config.suites import SUITES
from copyhunt.model.layout import is_huge
from copyhunt.runners.checking.repro import decode_case, encode_case
from copyhunt.runners.checking.selection import for_slow_tools, suite_cases
from copyhunt.runners.operators.copy.cases import dense_cases
from copyhunt.runners.operators.parts import check_fits
from copyhunt.runners.workspace.built_in import OUR_COPY
from tests.paths import DATA


def names(suite, seed=0):
    return [case.name for case in suite_cases(OUR_COPY, suite, seed, on_gpu=True)]


@pytest.mark.parametrize("suite", SUITES)
def test_cases_have_their_own_names_and_can_be_run(suite):
    cases = suite_cases(OUR_COPY, suite, 7, on_gpu=True)
    assert len({case.name for case in cases}) == len(cases)
    assert cases == suite_cases(OUR_COPY, suite, 7, on_gpu=True)
    for case in cases:
        check_fits(OUR_COPY, case)
        assert is_huge(case) == (case.family == "huge")


def test_huge_cases_start_a_chunk_beyond_each_limit_whatever_the_chunks_size():
    sizes = [case.pairs[0].src.elements for case in dense_cases.huge()]
    for limit, chunk in product((2**31, 2**32), (12288, 65536, 10**7)):
        assert any(limit <= (size - 1) // chunk * chunk < 1.1 * limit for size in sizes)


def test_nightly_holds_all_of_quick():
    assert set(names("quick")) <= set(names("nightly"))


def test_the_seed_changes_the_random_cases_and_never_a_timed_one():
    first, second = (suite_cases(OUR_COPY, "quick", seed, on_gpu=False) for seed in (1, 2))
    changed = {a.family for a, b in zip(first, second, strict=True) if a.pairs != b.pairs}
    assert changed == {"random"}
    assert [c.digest for c in first if c.timed] == [c.digest for c in second if c.timed]


def test_the_models_have_their_real_shapes():
    recorded = json.loads((DATA / "model-shapes.json").read_text())
    ours = {
        "resnet50": workloads.resnet50,
        "gpt2": workloads.gpt2,
        "llama8b-4-layers": workloads.llama8b_4_layers,
    }
    assert {name: list(map(list, shapes())) for name, shapes in ours.items()} == recorded


def test_a_case_survives_the_trip_through_a_repro_command():
    cases = suite_cases(OUR_COPY, "quick", 3, on_gpu=False)[::9]
    assert [decode_case(encode_case(case)) for case in cases] == cases


def test_the_slow_tools_take_every_generated_case_if_all_are_large():
    cases = suite_cases(OUR_COPY, "quick", 0, on_gpu=True)
    large = [case for case in cases if case.bytes_moved > 16 << 20]
    assert len(large) > 2
    assert for_slow_tools(large, SUITES["quick"]) == large
