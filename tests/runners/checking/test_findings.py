"""Wrong values: folded, shrunk and named."""

import threading
from dataclasses import replace

import psutil
import pytest

from benchmarks.planted_faults import make_repository, try_plant
from benchmarks.plants import PLANTS
from copyhunt.config.suites import SUITES
from copyhunt.model.job import Job
from copyhunt.runners.checking.detectors.base import ValueDetector
from copyhunt.runners.machine.devices import HOST_DEVICE
from copyhunt.runners.operators.copy.cases import dense_cases
from copyhunt.runners.operators.copy.operator import Copy
from copyhunt.runners.progress import no_progress
from copyhunt.runners.workspace.building import built_alone
from copyhunt.runners.workspace.job_config import read_config
from copyhunt.runners.workspace.subject_process import SubjectProcess
from copyhunt.runners.workspace.workspace import Workspace
from tests.subjects import CONFIG, CORRECT

pytestmark = pytest.mark.needs("g++", "git")

RIGHT_THEN = """
import numpy as np
from copyhunt.kernels import foreach_copy as right

def foreach_copy(dsts, srcs):
    right(dsts, srcs)
    for number, (dst, src) in enumerate(zip(dsts, srcs)):
        {}
"""


def findings(repo, statement, *cases, suite="quick"):
    repo.commit(python=RIGHT_THEN.format(statement), config=CONFIG)
    return repo.run(cases, suite=suite, checks=("values",)).findings


@pytest.mark.slow
def test_a_cast_that_is_wrong_for_many_dtypes_is_one_finding_of_one_element(repo):
    is_hit = "dst.dtype == 'u1' and 'float' in src.dtype.name"
    saturates = f"if {is_hit}: dst[np.broadcast_to(src, dst.shape) <= -1] = 0"
    [finding] = findings(repo, saturates, "cast/*", "random/*")
    [pair] = finding.smallest.pairs
    assert (pair.src.dtype, pair.dst.dtype, pair.src.shape) == ("float32", "uint8", (1,))
    assert (finding.element.source[:4], finding.element.expected[:3]) == ("-1.0", "255")
    assert len(finding.cases) >= 8


@pytest.mark.slow
def test_faults_that_share_dtypes_do_not_shrink_into_each_other(repo):
    """Those of PyTorch 2.11, and one of layout."""
    faults = """
        if dst.dtype == "u1" and src.dtype.name.startswith(("float", "bfloat", "complex")):
            real = np.zeros(dst.shape, "f4")
            right([real], [src])
            dst[real <= -1] = 0
        if dst.dtype == bool and src.dtype in ("c8", "c16"):
            dst[...] = src.real != 0
        if src.dtype == bool != dst.dtype:
            right([dst], [src.view("i1")])
        if dst.dtype == "f8" and not dst.flags.c_contiguous:
            dst[-1] = 0"""
    found = findings(repo, faults.strip(), "cast/*", "layout/every-third-destination/*")
    assert sorted(f"{p.src.dtype}>{p.dst.dtype}" for f in found for p in f.smallest.pairs) == [
        "bool>float32",
        "complex64>bool",
        "float32>float64",
        "float32>uint8",
    ]


def test_two_wrong_casts_are_two_findings(repo):
    two = (
        "if (src.dtype.name, dst.dtype.name) in [('int16', 'float64'), ('bool', 'int8')]: dst += 1"
    )
    casts = {
        (f.smallest.pairs[0].src.dtype, f.smallest.pairs[0].dst.dtype)
        for f in findings(repo, two, "cast/*")
    }
    assert casts == {("int16", "float64"), ("bool", "int8")}


@pytest.mark.slow
def test_a_length_shrinks_to_its_boundary_and_keeps_its_fingerprint_when_that_moves(repo):
    [first] = findings(repo, "dst[1000:] = 0", "length/*")
    [second] = findings(repo, "dst[5000:] = 0", "length/*")
    assert [f.smallest.pairs[0].dst.shape for f in (first, second)] == [(1001,), (5001,)]
    assert first.fingerprint == second.fingerprint


@pytest.mark.slow
def test_a_list_shrinks_to_its_boundary(repo):
    [finding] = findings(repo, "if number == 64: dst[...] = 0", "list/*")
    assert [pair.dst.shape for pair in finding.smallest.pairs] == [(1,)] * 65


def test_a_layout_shrinks_and_stays_dense(repo):
    is_hit = "dst.flags.c_contiguous and src.flags.f_contiguous and dst.shape == src.shape"
    flat = f"if {is_hit}: dst.ravel()[:] = src.ravel('F')"
    [finding] = findings(repo, flat, "layout/transposed-source/*>float32")
    [pair] = finding.smallest.pairs
    assert (pair.src.shape, pair.src.strides, pair.dst.strides) == ((2, 2), (1, 2), None)


def test_a_replay_that_kept_the_old_values_is_caught(repo):
    prepare = """
def prepare(dsts, srcs):
    kept = [src.copy() for src in srcs]
    return lambda: foreach_copy(dsts, kept)
"""
    repo.commit(python=CORRECT + prepare, config=CONFIG + 'prepare = "mycopy:prepare"')
    assert {finding.kind for finding in repo.run(checks=("values",)).findings} == {"wrong_value"}


def test_a_plan_remembered_by_address_alone_is_caught(repo):
    remembers = """
sizes = {}
def foreach_copy(dsts, srcs):
    for dst, src in zip(dsts, srcs):
        size = sizes.setdefault(dst.ctypes.data, dst.size)
        dst[:size] = src[:size]
"""
    repo.commit(python=remembers, config=CONFIG)
    [finding] = repo.run(("repeat/1/float32*",), suite="quick", checks=("values",)).findings
    assert "is still" in finding.message


@pytest.mark.slow
def test_overlapping_pairs_may_be_refused_but_not_copied_wrongly(repo):
    repo.commit(
        python="def foreach_copy(dsts, srcs):\n    raise ValueError('overlap')", config=CONFIG
    )
    assert repo.run(("overlap/*",), suite="quick").outcome == "clean"
    repo.commit(python=CORRECT.replace("zip(dsts, srcs)", "zip(dsts[::-1], srcs[::-1])"))
    [finding] = repo.run(("overlap/*-after-*",), suite="quick", checks=("values",)).findings
    assert (finding.kind, len(finding.smallest.pairs)) == ("wrong_value", 2)


def test_an_unsupported_case_is_a_fault_only_if_the_parent_supported_it(repo):
    refuses = CORRECT + "        if dst.dtype == 'int32': raise NotImplementedError('no int32')\n"
    cases = ("cast/int*>int*",)
    repo.commit(python=CORRECT, config=CONFIG)
    repo.commit(python=refuses)
    [finding] = repo.run(cases).findings
    assert (finding.detector, finding.cases) == ("support", ("cast/int32>int32",))
    repo.commit()
    report = repo.run(cases)
    assert (report.outcome, report.unsupported) == ("clean", {"cast/int32>int32": "no int32"})
    assert repo.run(("cast/int32>int32",)).outcome == "not_checked"


@pytest.mark.slow
def test_a_projects_own_cases_run_and_are_timed_in_fresh_processes(repo, tmp_path):
    config = """skip = ["length/*"]
[[cases]]
name = "embedding"
timed = true
pairs = [{ src = { dtype = "int16", shape = [50, 8] }, dst = { dtype = "int64", shape = [50, 8] } }]
"""
    log = f"open({str(tmp_path / 'log')!r}, 'a')"
    note = f"    print(os.getpid(), 'LD_PRELOAD' in os.environ, file={log}, flush=True)\n"
    repo.commit(python=f"import os{CORRECT}{note}", config=CONFIG + config)
    report = repo.run(("project/*", "length/*"), rounds=3)
    [timing] = report.timings
    assert (report.cases, report.outcome) == (("project/embedding",), "clean")
    assert (len(timing.call), timing.device, timing.bytes_moved) == (3, (), 4000)
    processes = dict.fromkeys((tmp_path / "log").read_text().splitlines())
    rounds = [line.split() for line in processes][-3:]
    assert (len({process for process, _ in rounds}), {asan for _, asan in rounds}) == (3, {"False"})


def test_a_huge_case_that_does_not_fit_is_listed_as_skipped(repo):
    repo.commit(python=CORRECT, config=CONFIG + "[limits]\nmemory_gib = 2")
    report = repo.run(("huge/past-2^31/*", "length/4/float32>float32"), suite="nightly")
    assert report.skipped == {"huge/past-2^31/int8>uint8": "needs 4.0 GiB of free memory"}


@pytest.mark.slow
def test_a_huge_case_is_checked_to_its_last_element(repo):
    if psutil.virtual_memory().available < 8 << 30:
        pytest.skip("needs 8 GiB of free memory")
    [case] = (case for case in dense_cases.huge() if "2^31" in case.name)
    answers = []
    for copy in ("dst[...] = src", "dst[: 2**31] = src[: 2**31]"):
        python = CORRECT.replace("dst[...] = src", copy)
        revision = repo.commit(python=python, config=CONFIG + "[limits]\nmemory_gib = 8")
        job = Job(revision, "nightly", repository=str(repo.path))
        operator, config = Copy("mycopy:foreach_copy"), read_config(job)
        workspace = Workspace(job, config, HOST_DEVICE, threading.Event(), operator=operator)
        with built_alone(workspace, no_progress), SubjectProcess(workspace) as process:
            answers.append(ValueDetector(workspace, process).try_case(case))
    assert [answer.status for answer in answers] == ["done", "done"]
    assert [[f.element.index for f in answer.faults] for answer in answers] == [[], [(2**31,)]]


@pytest.mark.slow
def test_every_plant_still_applies_to_the_kernel(tmp_path):
    for number, plant in enumerate(PLANTS):
        make_repository(tmp_path / str(number), plant)
    assert len({plant.edits for plant in PLANTS}) == len(PLANTS) >= 25


@pytest.mark.parametrize(
    ("name", "suite", "cases"),
    [
        ("unguarded load in the tail", "smoke", "length/*"),
        ("alignment assumed", "smoke", "offset/*"),
        ("subnormals flushed", "quick", "cast/float32>*"),
        ("pair 449 dropped", "quick", "list/44*"),
    ],
)
@pytest.mark.slow
def test_faults_planted_in_our_own_kernel_are_caught(name, suite, cases, monkeypatch):
    monkeypatch.delenv("COPYHUNT_KERNEL_CACHE", raising=False)  # so it compiles inside the checkout
    [plant] = (plant for plant in PLANTS if plant.name == name)
    caught, summary = try_plant(plant, suite, HOST_DEVICE, narrow=True, cases=(cases,))
    assert caught, summary


def test_a_slow_machine_stops_shrinking_at_the_same_case(repo, monkeypatch):
    monkeypatch.setitem(SUITES, "quick", replace(SUITES["quick"], shrinking_trials=4))
    wrong = "__import__('time').sleep({}); dst[1000:] = 0"
    quick, slow = (
        findings(repo, wrong.format(seconds), "length/2049/float32>float32") for seconds in (0, 0.2)
    )
    assert [(f.fingerprint, f.smallest) for f in quick] == [
        (f.fingerprint, f.smallest) for f in slow
    ]
    assert quick[0].smallest.pairs[0].dst.elements > 1001  # so the budget did run out
