"""The screen that judges large cases on a GPU, here with PyTorch's CPU in its place."""

import sys
from types import ModuleType

import numpy as np
import pytest

from copyhunt.model.layout import Layout
from copyhunt.runners.operators.conversion import on_host, to_torch
from copyhunt.runners.operators.declared import reference as references
from copyhunt.runners.operators.declared.device_screen import DeviceScreen
from copyhunt.runners.operators.declared.trial import Verdict
from copyhunt.runners.operators.judging.results import RESULT, Label
from tests.runners.operators.declared.projects import cases_of, declaration, operator_of

torch = pytest.importorskip("torch")

CONFIG = declaration("timed = [{ rows = 2048, cols = 1024 }]", arrays="torch")
LABEL = Label(RESULT, 0, False)


@pytest.fixture
def large(monkeypatch):
    """The reference, a large case, and its right result."""
    monkeypatch.setattr(references, "_SCREENING_DEVICE", "cpu")
    monkeypatch.setitem(sys.modules, "checks", module := ModuleType("checks"))
    module.double = torch.sin
    reference = references.Reference(operator_of(CONFIG).declaration, "torch", on_gpu=False)
    case = next(case for case in cases_of(CONFIG) if case.timed)
    [x] = reference.inputs_for(case).arrays
    return reference, case, on_host(torch.sin(to_torch(x, "cpu")))


def with_last(values, last):
    changed = values.copy()
    changed[-1, -1] = last
    return changed


def test_it_passes_only_what_is_right(large):
    reference, case, right = large
    screen = DeviceScreen.of(reference, case, reference.inputs_for(case))
    assert screen.passes({LABEL: right})
    wrong = [with_last(right, last) for last in (right[-1, -1] + 1e-3, np.nan, np.inf)]
    for result in (*wrong, right.astype("float64"), right[:-1], right[None], None):
        assert not screen.passes({LABEL: result})
    assert not screen.passes({})


def test_what_it_doubts_gets_the_full_judges_finding(large):
    reference, case, right = large
    trial = Verdict(reference, case, Layout(case)).trial
    assert trial.judge(trial.before, right) == []
    [fault] = trial.judge(trial.before, with_last(right, 2))
    assert fault.element.index == (2047, 1023)


def test_a_reference_that_gives_nan_is_not_screened(large):
    reference, case, _ = large
    sys.modules["checks"].double = torch.log
    assert DeviceScreen.of(reference, case, reference.inputs_for(case)) is None
