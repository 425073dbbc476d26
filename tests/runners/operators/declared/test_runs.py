"""Whole runs on the host, with child processes."""

import shlex
import subprocess
import sys
from textwrap import dedent

import pytest

from copyhunt.git import git
from copyhunt.model.job import Job, Options
from copyhunt.runners.machine.devices import HOST_DEVICE
from copyhunt.runners.run_jobs import run_jobs
from tests.paths import ROOT
from tests.runners.operators.declared.projects import (
    FEW,
    REFERENCE,
    RIGHT,
    commit_operator,
    declaration,
    shape_of,
    statuses,
)
from tests.subjects import CONFIG, copyhunt, copyhunt_json

WRONG = "def double(x):\n    return 2 * x + (x.shape[1] > 3)\n"
TOO_LARGE = "def double(x):\n    return 2.1 * x\n"
REFUSING = "def double(x):\n    assert x.shape[1] < 5, 'too wide'\n    return 2 * x\n"
REFUSES = 'refuses = ["AssertionError: wide"]'
NATIVE = """
import ctypes, pathlib, numpy

library = ctypes.CDLL(str(pathlib.Path(__file__).with_name("libdouble.so")))

def double(x):
    x = numpy.ascontiguousarray(x)
    result = numpy.empty_like(x)
    library.twice(*(ctypes.c_void_p(array.ctypes.data) for array in (result, x)), x.size)
    return result
"""
OVER_WRITING = """\
extern "C" void twice(volatile float* result, const float* x, int count) {
  for (int i = 0; i < count; ++i) result[i] = 2 * x[i];
  if (count % 4 == 3) result[count] = 0;
}
"""


def values_of(repo):
    return repo.run(FEW, suite="quick", checks=("values",))


def test_a_wrong_value_is_shrunk_and_belongs_to_its_operator(repo):
    other = declaration(name="other").partition('"numpy"')[2].replace("kernel:", "right:")
    repo.commit(files={"right.py": RIGHT})
    commit_operator(repo, WRONG, other)
    report = repo.run((*FEW, "other/options/*"), suite="quick")
    [finding] = report.findings
    assert (finding.operator, finding.kind, shape_of(finding)) == ("double", "wrong_value", (1, 4))
    outcomes = {each.name: (each.outcome, each.cases) for each in report.operators}
    assert outcomes["double"][0] == "faults"
    assert outcomes["other"][1] == 1
    assert outcomes["other"][0] != "faults"


@pytest.mark.needs("g++")
def test_a_write_past_an_output_that_the_subject_allocated_is_at_its_line(repo):
    build = 'build = "g++ -O1 -shared -fPIC double.cpp -o libdouble.so"\narrays'
    files = {"kernel.py": NATIVE, "checks.py": REFERENCE, "double.cpp": OVER_WRITING}
    repo.commit(config=declaration().replace("arrays", build), files=files)
    [finding] = repo.run(FEW, suite="quick", checks=("asan",)).findings
    place = (finding.kind, finding.access, finding.file, finding.line)
    assert place == ("illegal_access", "write", "double.cpp", 3)


def test_an_element_that_was_never_written_is_found(repo):
    kernel = """
        import numpy

        def double(x):
            result = numpy.empty(x.shape, x.dtype)
            result[:, :-1] = 2 * x[:, :-1]
            return result
        """
    commit_operator(repo, kernel)
    [finding] = repo.run(("double/time/*",), checks=("values",)).findings
    assert finding.kind == "wrong_value"
    assert shape_of(finding) == (1, 1)


def test_a_declared_refusal_is_counted_and_any_other_error_is_a_finding(repo):
    commit_operator(repo, REFUSING, REFUSES)
    report = values_of(repo)
    [summary] = report.operators
    assert (statuses(report)["values"], summary.cases, summary.refused) == ("clean", 4, 5)
    assert set(report.unsupported.values()) == {"AssertionError: too wide"}
    commit_operator(repo, REFUSING.replace("too wide", "a bug"), REFUSES)
    assert [finding.kind for finding in values_of(repo).findings] == ["error"]


def test_refusing_every_case_is_not_checked_and_a_loss_if_the_parent_took_them(repo):
    commit_operator(repo, REFUSING.replace("< 5", "< 0"), REFUSES)
    report = repo.run(FEW, suite="quick")
    assert (report.outcome, report.operators[0].outcome) == ("not_checked", "not_checked")
    commit_operator(repo, RIGHT, REFUSES)
    commit_operator(repo, REFUSING, REFUSES)
    [finding] = values_of(repo).findings
    assert (finding.detector, finding.operator, len(finding.cases)) == ("support", "double", 5)


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        ("def double(x):\n    return 1 / 0\n", "raised ZeroDivisionError"),
        ("import os\ndef double(x):\n    os.abort()\n", "SIGABRT"),
        ("def twice(x):\n    return x + x\n", "cannot be imported"),
        ("def double(x):\n    pass\n", "returns nothing"),
    ],
)
def test_a_reference_that_fails_is_never_the_commits_fault(repo, reference, words):
    commit_operator(repo, reference=reference)
    report = values_of(repo)
    assert (report.findings, statuses(report)["values"]) == ((), "not_checked")
    assert "double's reference" in report.checks[0].reason
    assert words in report.checks[0].reason


@pytest.mark.parametrize(
    "loosened",
    [{"reference": TOO_LARGE}, {"extra": "tolerance = 0.9"}],
    ids=["reference", "tolerance"],
)
def test_a_head_cannot_pass_by_changing_what_is_right(repo, loosened):
    base = commit_operator(repo)
    head = commit_operator(repo, TOO_LARGE, **loosened)
    options = Options(FEW, 0, None, ("values",), terms=base)
    [report] = run_jobs([Job(head, "quick", 0, str(repo.path), options=options)], HOST_DEVICE)
    [finding] = report.findings
    assert float(finding.element.actual) == pytest.approx(1.05 * float(finding.element.expected))


def test_a_head_cannot_pass_by_declaring_fewer_sizes(repo):
    base = commit_operator(repo)
    head = commit_operator(repo, WRONG, "axes.cols.max = 3")
    options = ("--case", FEW[0], "--check", "values", "--rounds", 0)
    result = copyhunt_json("compare", base, head, "--repo", repo.path, *options, status=3)
    assert any("double/size/rows=5,cols=4/float32" in gap for gap in result["gaps"])


def test_todays_declaration_brings_its_reference_and_adapter_to_an_old_commit(repo, tmp_path):
    old = repo.commit(files={"kernel.py": WRONG})
    adapter = "import kernel\n\ndef adapted(x):\n    return kernel.double(x)\n"
    (tmp_path / "checks.py").write_text(adapter + REFERENCE)
    (tmp_path / "today.toml").write_text(declaration().replace("kernel:double", "checks:adapted"))
    options = ("--rev", old, "--config", tmp_path / "today.toml", "--case", FEW[1], "--rounds", 0)
    run = copyhunt_json("run", "--repo", repo.path, *options, "--check", "values", status=1)
    assert [(f["operator"], f["kind"]) for f in run["findings"]] == [("double", "wrong_value")]
    assert git("status", "--short", cwd=repo.path) == ""


def test_a_wrong_gradient_is_found_where_the_forward_pass_is_right(repo):
    pytest.importorskip("torch")
    kernel = "def double(x):\n    return x + x.detach()\n"
    commit_operator(repo, kernel, "gradients = true", arrays="torch")
    [finding] = repo.run(FEW[1:], suite="quick", checks=("values",)).findings
    assert finding.cases == ("double/options/rows=5,cols=37/float32/backward",)
    assert "gradient of x" in finding.message


def test_processes_that_load_side_by_side_warm_up_before_any_is_timed(repo, tmp_path, monkeypatch):
    monkeypatch.setattr("copyhunt.runners.timing.subject_sampler.loads_at_once", lambda _: 2)
    log = tmp_path / "log"
    kernel = f"""
        import functools

        @functools.cache
        def note(size):
            with open({str(log)!r}, "a") as file:
                print(size, file=file)

        def double(x):
            note(x.size)
            return 2 * x
        """
    commit_operator(repo, dedent(kernel), "timed = [{ rows = 1000, cols = 1000 }]")
    cases = ("double/size/rows=5,cols=3/*", "double/time/*")
    repo.run(cases, suite="quick", checks=("values",), rounds=2)
    assert log.read_text().split()[-4:] == ["15", "15", "1000000", "1000000"]


def test_what_was_not_judged_is_counted(repo):
    commit_operator(repo, reference="def double(x):\n    return 2 * x * (x / x)\n")
    cases = ("double/values/x-zeros/rows=5,cols=37/*", "double/size/rows=*,cols=9/*")
    [summary] = repo.run(cases, suite="quick", checks=("values",)).operators
    assert summary.too_large == 1
    assert summary.unjudged_elements >= 37


@pytest.mark.parametrize(
    ("extra", "cases", "words"),
    [
        ("tolerance = 0.99", FEW, "a result of zeros would pass"),
        ("", (FEW[1], "double/size/rows=1048577,*"), "`size` cases were left out for their size"),
    ],
)
def test_an_operator_that_lost_a_family_is_not_clean(repo, extra, cases, words):
    sign = "def double(x):\n    return (x > 0) * 2.0 - 1 + 0 * x\n"
    commit_operator(repo, sign, extra, reference=sign + "# the same")
    values = repo.run(cases, suite="quick", checks=("values",)).checks[0]
    assert values.status == "not_checked"
    assert words in values.reason


def test_a_timed_case_is_judged_after_many_calls(repo):
    kernel = """
        latest = [None, 0]

        def double(x):
            latest[:] = x, (latest[1] + 1 if x is latest[0] else 0)
            return 2 * x + (latest[1] >= 5)
        """
    commit_operator(repo, kernel)
    report = repo.run(("double/time/*",), checks=("values",), rounds=1)
    [finding] = report.findings
    assert (finding.smallest.earlier_calls, shape_of(finding)) == (5, (1, 1))
    assert report.timings == ()


def test_a_copy_that_skips_a_list_it_has_just_seen(repo, tmp_path):
    copy = """
        latest = [None]

        def foreach_copy(dsts, srcs):
            if dsts is not latest[0]:
                for dst, src in zip(dsts, srcs):
                    dst[...] = src
            latest[0] = dsts
        """
    repo.commit(python=copy, config=CONFIG)
    options = ("--case", "again/*", "--case", "time/small/*", "--check", "values", "--rounds", 0)
    [finding] = repo.ask("run", *options, status=1)["findings"]
    assert finding["smallest"]["earlier_calls"] == 1
    copyhunt(*shlex.split(finding["repro"])[1:], "--script", tmp_path / "script.py")
    script = subprocess.run(
        [sys.executable, tmp_path / "script.py"], cwd=repo.path, capture_output=True
    )
    assert b"expected" in script.stderr


def test_the_cases_are_listed_and_none_is_run(repo):
    commit_operator(repo, "import os\nos.abort()\n")
    listed = repo.ask("cases", "--case", "double/size/*,cols=9/*")
    assert "double/size/rows=65537,cols=9/float32" in listed["cases"]
    assert list(listed["skipped"]) == ["double/size/rows=1048577,cols=9/float32"]
    commit_operator(repo)
    options = ("--suite", "smoke", "--check", "values", "--rounds", 0)
    ran = repo.ask("run", *options, status=3)["operators"][0]["cases"]
    assert len(copyhunt("cases", "--repo", repo.path, *options).stdout.splitlines()) == ran


def test_inputs_and_the_judge_come_from_the_base(repo):
    checks = """
        from limits import MOST

        def make(rng, x):
            return {"x": abs(x) + 1}

        def bounded(result, x):
            assert x.min(initial=1) >= 1 or (x != x).any()
            assert not (result > MOST * x).any(), "too large"
        """
    config = declaration('inputs = "checks:make"').replace("reference", "judge")
    files = {"checks.py": checks, "kernel.py": RIGHT, "limits.py": "MOST = 2"}
    base = repo.commit(config=config.replace("checks:double", "checks:bounded"), files=files)
    head = repo.commit(files={"kernel.py": TOO_LARGE, "limits.py": "MOST = 3"})
    options = Options(FEW, 0, None, ("values",), terms=base)
    [report] = run_jobs([Job(head, "quick", 0, str(repo.path), options=options)], HOST_DEVICE)
    assert [finding.message for finding in report.findings] == ["checks:bounded says: too large"]


@pytest.mark.slow
@pytest.mark.needs("g++")
def test_the_examples_are_clean(repo):
    pytest.importorskip("torch")
    repo.commit(files={p.name: p.read_text() for p in (ROOT / "examples/operators").glob("*.*")})
    report = repo.run((), checks=("values",))
    assert (len(report.operators), statuses(report)["values"]) == (8, "clean")
