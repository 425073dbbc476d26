"""Judges in this process, since the zoo has too many operators to start a child for each."""

from importlib import import_module

import numpy as np
import pytest

from benchmarks.declared_operators import ZOO, specimens
from tests.runners.operators.declared.projects import REFERENCE, declaration, first_fault

_IN_NUMPY = [each for each in specimens() if not each.needs_torch]


def cheap_or_slow(specimen):
    is_slow = specimen.kind in ("attention", "grouped_attention", "foreach_add")
    return pytest.param(specimen, id=specimen.name, marks=[pytest.mark.slow] * is_slow)


def judged(specimen, suite, monkeypatch):
    monkeypatch.syspath_prepend(ZOO)
    module, _, name = specimen.entry.partition(":")
    return first_fault(specimen.config(), getattr(import_module(module), name), suite)


@pytest.mark.parametrize("wrong", [cheap_or_slow(s) for s in _IN_NUMPY if not s.is_right])
def test_a_careless_method_is_wrong(wrong, monkeypatch):
    assert judged(wrong, "quick", monkeypatch).kind in ("wrong_value", "source_changed")


@pytest.mark.parametrize("right", [cheap_or_slow(s) for s in _IN_NUMPY if s.is_right])
def test_a_sound_method_is_right(right, monkeypatch):
    assert judged(right, "smoke", monkeypatch) is None


@pytest.fixture
def fault_of(monkeypatch, tmp_path):
    (tmp_path / "doubling.py").write_text(REFERENCE)
    monkeypatch.syspath_prepend(tmp_path)

    def judge(function, extra="", dtype="float32"):
        config = declaration(extra).replace("checks:", "doubling:").replace("float32", dtype)
        return first_fault(config, function, "smoke")

    return judge


def test_a_fault_shows_what_it_got_what_it_wanted_and_the_bound(fault_of):
    element = fault_of(lambda x: x * 2.001).element
    got, wanted, bound = map(float, (element.actual, element.expected, element.bound))
    assert got == pytest.approx(wanted * 1.0005)
    assert 0 < bound < abs(got - wanted)


def test_a_tolerance_replaces_the_bound_in_both_directions(fault_of):
    def one_ulp_off(x):
        return np.where(np.isfinite(x) & (x != 0), np.nextafter(2 * x, 0 * x), 2 * x)

    assert fault_of(lambda x: x * 2.001, "tolerance = { float32 = 1e-2 }") is None
    assert fault_of(one_ulp_off) is None
    assert fault_of(one_ulp_off, "tolerance = 0").kind == "wrong_value"


def test_integers_of_integers_are_exact_unless_steps_are_allowed(fault_of):
    def one_off(x):
        return 2 * x + (x > 90)

    fault = fault_of(one_off, "tolerance = 0.5", "int64")
    assert (fault.kind, fault.element.bound) == ("wrong_value", None)
    assert fault_of(one_off, "tolerance = { int64 = 1 }", "int64") is None
    assert fault_of(lambda x: 2 * x + 2, "tolerance = { int64 = 1 }", "int64")


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: (2 * x).ravel(), "has shape [185]; it should be [5, 37]"),
        (lambda x: 2 * x.astype("float64"), "has dtype float64; it should be float32"),
        (lambda x: (2 * x, x), "returned 2 results; it should return 1"),
        (lambda x: None, "it should"),
    ],
)
def test_the_form_of_a_result(fault_of, function, words):
    assert words in fault_of(function).message


def test_an_input_may_change_only_if_that_is_declared(fault_of):
    def in_place(x):
        return np.multiply(x, 2, out=x)

    assert 'overwrites = ["x"]' in fault_of(in_place).message
    assert fault_of(in_place, 'overwrites = ["x"]') is None
