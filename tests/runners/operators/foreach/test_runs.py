"""The built-in subject torch-foreach, with faults planted in the installed PyTorch."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from copyhunt.model.job import Job, Options
from copyhunt.runners.machine.devices import choose_device
from copyhunt.runners.run_jobs import run_jobs

pytestmark = pytest.mark.slow

torch = pytest.importorskip("torch")


@pytest.fixture
def plant(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).with_name("planted.py"), tmp_path / "sitecustomize.py")

    def plant(*changes):
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
        monkeypatch.setenv("PLANTED", " ".join(changes))

    return plant


def run(*globs, checks=("values",), device="host"):
    job = Job(
        "2", "quick", 0, None, "torch-foreach", options=Options(globs, rounds=0, checks=checks)
    )
    [report] = run_jobs([job], choose_device(device, None))
    return report


def operators_in(finding):
    return frozenset(case.partition("/")[0] for case in finding.cases)


def script_of(finding, path, monkeypatch):
    with monkeypatch.context() as unplanted:
        unplanted.delenv("PYTHONPATH")
        command = [*shlex.split(finding.repro), "--script", str(path)]
        subprocess.run([sys.executable, "-m", *command], check=True, capture_output=True)
    return path


def test_each_planted_cause_is_one_finding_which_its_script_shows(plant, tmp_path, monkeypatch):
    plant("past_a_full_launch", "in_promotion", "in_two_operations", "without_a_refusal")
    wrong = ("neg_/*", "lerp_.Scalar/launch/*", "sub_.ScalarList/launch/*", "neg/dtype/*")
    report = run(*wrong, "add.Scalar/*", "mul.Scalar/p*", "sin/[dpr]*", "sin_/p*", "cos/[dp]*")
    found = {operators_in(finding): finding for finding in report.findings}
    launch = found.pop(frozenset({"neg_", "lerp_.Scalar", "sub_.ScalarList"}))
    promotion = found.pop(frozenset({"add.Scalar", "mul.Scalar"}))
    refusal = found.pop(frozenset({"neg"}))
    assert set(found) == {frozenset({"sin", "sin_"}), frozenset({"cos"})}
    assert len(report.findings) == 5
    assert (len(launch.smallest.arguments[0].arrays), launch.element.pair) == (111, 110)
    assert [each.describe() for each in promotion.smallest.arguments] == ["[int64[1]]", "0.75"]

    shown_by = {"launch": (launch, "of self[110] is"), "refusal": (refusal, "the loop raises")}
    for name, (finding, words) in shown_by.items():
        script = script_of(finding, tmp_path / f"{name}.py", monkeypatch)
        assert "copyhunt" not in script.read_text()
        shown = subprocess.run([sys.executable, script], capture_output=True, text=True)
        assert (shown.returncode, words in shown.stderr) == (1, True), shown.stderr
    monkeypatch.delenv("PLANTED")
    subprocess.run([sys.executable, tmp_path / "launch.py"], check=True)


def test_every_installed_operation_runs_and_a_new_one_appears_unaided(plant):
    plant("new_operations")
    report = run("*/plain/*")
    ran = {each.name: each.cases for each in report.operators}
    functions = {n.removeprefix("_foreach_") for n in dir(torch) if n.startswith("_foreach_")}
    assert functions <= {name.partition(".")[0] for name in ran}
    assert (ran["add_.ScalarList"], ran["square"]) == (1, 1)
    assert [name for name, cases in ran.items() if not cases] == ["unheard_of"]
    values = report.checks[0]
    assert (values.status, values.reason) == ("not_checked", "no case ran for unheard_of")
    assert report.skipped == {"unheard_of/plain/float32": "PyTorch has no single-tensor unheard_of"}


@pytest.mark.gpu
def test_a_fault_past_a_full_launch_leaves_the_other_operators_clean_on_a_gpu(plant):
    plant("past_a_full_launch")
    report = run("neg_/launch/*", "mul_.List/[pr]*", checks=("values", "memcheck"), device="cuda:0")
    assert [operators_in(finding) for finding in report.findings] == [{"neg_"}]
    assert {check.name: check.status for check in report.checks}["memcheck"] == "clean"
