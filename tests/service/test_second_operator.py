"""An operator that the product has never heard of goes through every stage."""

import re

import pytest

from copyhunt.model.job import Job, Options
from copyhunt.runners.checking.repro import decode_case
from copyhunt.runners.machine.devices import HOST_DEVICE, choose_device
from copyhunt.runners.run_jobs import run_jobs
from copyhunt.support.plain import to_plain
from tests.paths import ROOT
from tests.scale_operator import Scale
from tests.subjects import copyhunt

pytestmark = [pytest.mark.slow, pytest.mark.needs("g++")]

CONFIG = '[subject]\nentry = "mycopy:scale"\narrays = "{}"\n'
SUBJECT = """
def scale(x, factor):
    x *= factor
    result = -x
    {}
    return result
"""
NATIVE = """
import ctypes

def scale(x, factor):
    ctypes.CDLL("./libscale.so").scale(ctypes.c_void_p(x.ctypes.data), x.size)
    return -x
"""
OVER_READING = """\
extern "C" void scale(volatile float* x, int count) {
  for (int i = 0; i < (count + 3) / 4 * 4; ++i) {
    const float value = x[i];
    if (i < count) x[i] = 2.5f * value;
  }
}
"""


@pytest.fixture(autouse=True)
def _operator_reaches_the_child(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr("copyhunt.runners.check_revision.operators_of", lambda *_, **__: [Scale()])


def run(repo, python, config, *, cpp=None, rounds=0, device=HOST_DEVICE):
    revision = repo.commit(python=python, cpp=cpp, config=config)
    job = Job(revision, "smoke", repository=str(repo.path), options=Options(rounds=rounds))
    return run_jobs([job], device)[0]


def test_it_is_checked_and_timed_with_its_inout_argument_restored(repo):
    # The leak check calls it on what the last call left, but only in small cases.
    python = SUBJECT.format("assert x.size < 10**6 or x[0] == factor, 'x was not restored'")
    report = run(repo, python, CONFIG.format("numpy"), rounds=2)
    assert report.outcome == "clean"
    assert [c.name for c in report.checks] == ["values", "leak", "guard_pages", "asan", "timing"]
    [timing] = report.timings
    assert (timing.case, len(timing.call), timing.bytes_moved) == ("scale/timed", 2, 12 * 10**6)


def test_an_over_read_has_its_line_and_is_shrunk(repo):
    config = CONFIG.format("numpy") + 'build = "g++ -O1 -shared -fPIC copy.cpp -o libscale.so"'
    [finding] = run(repo, NATIVE, config, cpp=OVER_READING).findings
    assert (finding.kind, finding.file, finding.line) == ("illegal_access", "copy.cpp", 3)
    assert finding.smallest.arrays[0].shape == (1,)


@pytest.mark.parametrize(("argument", "has_picture"), [("x", True), ("result", False)])
def test_a_wrong_value_is_shrunk_stored_and_shown(repo, service, argument, has_picture):
    report = run(repo, SUBJECT.format(f"{argument}[37:] = 0"), CONFIG.format("numpy"))
    [finding] = report.findings
    assert finding.smallest.arrays[0].shape == (38,)
    token = finding.repro.split()[2]
    assert decode_case(token) == finding.smallest
    assert "'scale' is not an operator" in copyhunt("repro", token, "--repo", repo.path).stderr

    upload = {"project": "mine", "report": to_plain(report)}
    number = service.post("/reports", upload, "admin").json()["id"]
    page = service.http.get(f"/runs/{number}/findings/{finding.fingerprint}").text
    text = " ".join(re.sub("<[^>]+>", " ", page).split())
    assert f"Element [37] of {argument} Expected" in text
    assert "Argument Role Value x inout float32[38] factor in 2.5" in text
    assert ("The wrong element is at byte 148 of" in text) == has_picture


@pytest.mark.gpu
@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_what_it_returns_on_a_gpu_is_judged(repo, library):
    pytest.importorskip(library)
    python, device = SUBJECT.format("result[1000:] = 0"), choose_device("cuda:0")
    report = run(repo, python, CONFIG.format(library), device=device)
    [finding] = report.findings
    assert (finding.element.argument, finding.smallest.arrays[0].shape) == ("result", (1001,))
    assert (report.checks[1].name, report.checks[1].status) == ("stream_order", "not_checked")
