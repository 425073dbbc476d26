"""A huge case is judged in the same way at any length, so a few periods stand in for it."""

from dataclasses import replace

import numpy as np
import pytest

from copyhunt.model.layout import is_huge
from tests.runners.operators.declared.projects import cases_of, declaration, operator_of

ROWS = 5 * 61


def wrapping_round(x):
    return np.negative(x[np.arange(ROWS) % 256])


@pytest.mark.parametrize(
    ("reference", "function", "words"),
    [
        ("numpy:negative", np.negative, None),
        ("numpy:negative", wrapping_round, "counting from row 244, element [12, 0]"),
        ("numpy:sum", np.sum, None),
        ("numpy:sum", lambda x: x[:256].sum(), "result is"),
        ("numpy:max", np.max, None),
    ],
)
def test_a_result_is_judged_from_one_period_of_the_inputs(reference, function, words):
    config = declaration().replace("checks:double", reference)
    [huge] = filter(is_huge, cases_of(config, "nightly"))
    case = huge.with_each_array(lambda array: replace(array, shape=(ROWS, 2000)))
    trial = operator_of(config).huge_trial(case)
    x = np.resize(trial.periods[0].before.view("float32"), (ROWS, 2000))
    messages = [fault.message for fault in trial.judge([x], function(x))]
    assert [words in message for message in messages] == ([True] if words else [])
