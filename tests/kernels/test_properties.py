"""test_sanitizers.py runs this file again under each sanitizer."""

import pytest
from hypothesis import given

from copyhunt.kernels import foreach_copy
from copyhunt.runners.child.builtin import torch_loop
from tests.kernels.strategies import cases, seeded


@seeded(200)
@given(case=cases(aliasing=False))
@pytest.mark.slow
def test_any_dtypes_and_layouts(array_rig, case):
    assert array_rig.faults(case, foreach_copy) == []


@seeded(200)
@given(case=cases(aliasing=True))
@pytest.mark.slow
def test_aliased_lists_give_the_result_of_list_order(array_rig, case):
    assert array_rig.faults(case) == []


@seeded(15)
@given(case=cases(aliasing=False, max_pairs=4))
@pytest.mark.slow
def test_specialised_code(array_rig, always_specialise, case):
    assert array_rig.faults(case) == []


@seeded(150)
@given(case=cases(aliasing=False, negative_strides=False))
@pytest.mark.slow
def test_we_and_the_installed_pytorch_give_the_same_result(torch_rig, case):
    assert torch_rig.faults(case, foreach_copy) == []
    assert torch_rig.faults(case, torch_loop) == []
