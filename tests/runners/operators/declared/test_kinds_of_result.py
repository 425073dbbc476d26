"""Narrow floats, NaN, ties, random results and results with names."""

import sys
from collections import namedtuple
from dataclasses import make_dataclass
from types import ModuleType

import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn

from copyhunt.runners.operators.errors import DeclarationError
from tests.runners.operators.declared.projects import declaration, first_fault

SMALL = "axes = { rows = { max = 300 }, cols = { min = 1, max = 40 } }\n"


@pytest.fixture
def fault_of(monkeypatch):
    def judge(function, reference, extra="", dtype="float32", **others):
        monkeypatch.setitem(sys.modules, "checks", module := ModuleType("checks"))
        vars(module).update(double=reference, **others)
        return first_fault(declaration(SMALL + extra).replace("float32", dtype, 1), function)

    return judge


def to_fp8(x, factor=1.0):
    return (np.tanh(x) * 100 * factor).astype(float8_e4m3fn)


def test_a_float8_bound_is_one_step_of_the_element(fault_of):
    element = fault_of(lambda x: to_fp8(x, 0.8), to_fp8).element
    assert float(element.bound) < 0.13 * abs(float(element.expected))


@pytest.mark.parametrize(
    ("dtype", "function", "factor"),
    [
        ("float32", to_fp8, 0.97),
        ("bfloat16", lambda x, f=1: (x.astype(float) * f).astype(x.dtype), 1.03),
    ],
)
def test_a_bias_is_found_where_each_element_passes(fault_of, dtype, function, factor):
    assert "on average" in fault_of(lambda x: function(x, factor), function, dtype=dtype).message


def test_a_computed_nan_is_not_called_unwritten(fault_of):
    fault = fault_of(lambda x: np.full(x.shape, -np.nan, float8_e4m3fn), to_fp8)
    assert "is nan; it should be" in fault.message


def test_a_nan_of_the_inputs_must_come_out_unless_that_is_declared(fault_of):
    def drops_nan(x):
        return np.fmax(x, 0)

    def relu(x):
        return np.maximum(x, 0)

    assert "propagates_nan = false" in fault_of(drops_nan, relu).message
    assert fault_of(drops_nan, relu, "propagates_nan = false") is None
    assert fault_of(relu, drops_nan) is None


def test_a_nan_that_the_reference_makes_is_not_judged(fault_of):
    def guarded(x):
        return np.where(x == 0, np.float32(0), x / np.abs(x))

    assert fault_of(guarded, lambda x: x / np.abs(x)) is None
    assert fault_of(lambda x: x[:, :1] + 0, lambda x: x[:, :1] + 0 * x[:, -1:]) is None


def levels(x, rounding=np.rint):
    return rounding(np.clip(np.nan_to_num(x.astype(float)), -9, 9)).astype(np.int8)


def halves_up(x):
    return levels(x, lambda values: np.floor(values + 0.5))


def test_a_half_may_round_either_way_unless_the_tolerance_is_zero(fault_of):
    assert fault_of(halves_up, levels) is None
    assert fault_of(halves_up, levels, "tolerance = 0").kind == "wrong_value"
    assert fault_of(lambda x: levels(x, np.trunc), levels).kind == "wrong_value"


def test_a_tolerance_says_how_inexact_the_floats_behind_an_integer_are(fault_of):
    def inexact(x):
        return levels(x.astype(bfloat16))

    assert fault_of(inexact, levels).kind == "wrong_value"
    assert fault_of(inexact, levels, "tolerance = 1e-2") is None


def dropout(x, draw=np.random.random):
    return np.where(draw(x.shape) < 0.5, x, 0 * x)


def test_a_random_result_is_no_fault_and_points_to_a_judge(fault_of):
    for reference in (dropout, lambda x: x.copy()):
        with pytest.raises(DeclarationError, match="random results: check it with a `judge`"):
            fault_of(dropout if reference is not dropout else lambda x: dropout(x), reference)


def test_a_result_that_varies_with_no_sign_of_a_generator_may_be_a_race(fault_of):
    fault = fault_of(lambda x: dropout(x, np.random.default_rng().random), lambda x: x.copy())
    assert "there is a race, or it is random" in fault.message


def test_a_judge_stands_in_for_a_random_reference(fault_of):
    def kept_or_zero(result, x):
        assert ((result == x) | (result == 0) | ~np.isfinite(x)).all(), "scaled"

    extra = 'judge = "checks:kept_or_zero"'
    assert fault_of(lambda x: dropout(x), dropout, extra, kept_or_zero=kept_or_zero) is None
    fault = fault_of(lambda x: 2 * dropout(x), dropout, extra, kept_or_zero=kept_or_zero)
    assert "checks:kept_or_zero says: scaled" in fault.message


@pytest.mark.parametrize(
    "kind", [dict, make_dataclass("R", ["out", "lse"]), namedtuple("R", "out lse")]
)
def test_fields_are_matched_by_their_names(fault_of, kind):
    def reference(x):
        return {"out": x + x, "lse": -x}

    assert fault_of(lambda x: kind(out=2 * x, lse=-x), reference) is None
    assert fault_of(lambda x: kind(out=-x, lse=2 * x), reference).kind == "wrong_value"
