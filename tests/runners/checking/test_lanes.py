"""Several processes share a values check, and several operators are checked at once."""

import threading
from dataclasses import replace
from itertools import groupby

import pytest

from copyhunt.runners.machine import gpu_sharing
from copyhunt.runners.machine.devices import HOST_DEVICE
from copyhunt.runners.machine.gpu_sharing import GpuTurns, lanes_on

OPERATOR = """
[[operators]]
name = "{name}"
entry = "kernel:{name}"
reference = "checks:double"
axes = {{ rows = {{ max = 40 }}, cols = {{ max = 300 }} }}
args.x = {{ shape = ["rows", "cols"], dtype = ["float32"] }}
"""
# No call returns before one has begun in each lane.
KERNELS = """
import os, pathlib, time

def right(x):
    callers = pathlib.Path({folder!r})
    (callers / str(os.getpid())).touch()
    while len(list(callers.iterdir())) < {lanes}:
        time.sleep(0.01)
    return 2 * x

def wrong(x):
    result = right(x)
    result[:, 64:] += 1
    return result

also_right = right

def signing(x):
    if "asan" in os.environ.get("LD_PRELOAD", ""):
        with open({folder!r} + ".watched", "a") as file:
            print(os.getpid(), file=file)
    return right(x)

also_signing = signing
"""


def run(repo, folder, monkeypatch, names, lanes, checks=("values", "leak")):
    folder.mkdir()
    monkeypatch.setattr("copyhunt.runners.check_revision.lanes_on", lambda _: lanes)
    files = {
        "kernel.py": KERNELS.format(folder=str(folder), lanes=lanes),
        "checks.py": "def double(x): return 2 * x",
    }
    operators = "".join(OPERATOR.format(name=name) for name in names)
    repo.commit(config=f'[subject]\narrays = "numpy"\n{operators}', files=files)
    return repo.run((), suite="quick", checks=checks)


def gist(report):
    findings = [(f.fingerprint, f.smallest) for f in report.findings]
    checks = [(c.name, c.status, c.cases_run, c.cases_total) for c in report.checks]
    operators = [(each.name, each.outcome) for each in report.operators]
    return findings, checks, report.cases, report.coverage, operators


@pytest.mark.parametrize("names", [["wrong"], ["right", "wrong", "also_right"]], ids=len)
@pytest.mark.slow
def test_lanes_run_at_once_and_find_what_one_does(repo, tmp_path, monkeypatch, names):
    alone, shared = (run(repo, tmp_path / str(n), monkeypatch, names, n) for n in (1, 2))
    assert [finding.operator for finding in shared.findings] == ["wrong"]
    assert gist(shared) == gist(alone)


@pytest.mark.needs("g++")
@pytest.mark.slow
def test_operators_take_turns_under_the_sanitizers(repo, tmp_path, monkeypatch):
    run(repo, tmp_path / "calls", monkeypatch, ["signing", "also_signing"], 2, ("values", "asan"))
    callers = (tmp_path / "calls.watched").read_text().split()
    assert len(list(groupby(callers))) == 2


@pytest.mark.parametrize(
    ("cpus", "gpu_gib", "host_gib", "lanes"),
    [(16, 80, 128, 4), (64, 140, 512, 4), (16, 16, 128, 1), (8, 80, 128, 2), (16, 80, 40, 2)],
)
def test_lanes_follow_the_machines_size(monkeypatch, cpus, gpu_gib, host_gib, lanes):
    monkeypatch.setattr(gpu_sharing, "usable_cpus", lambda: cpus)
    monkeypatch.setattr(gpu_sharing, "usable_memory_bytes", lambda: host_gib << 30)
    gpu = replace(HOST_DEVICE, index=0, memory_bytes=gpu_gib << 30)
    assert lanes_on(gpu) == lanes
    assert lanes_on(replace(gpu, is_exclusive=True)) == lanes_on(HOST_DEVICE) == 1


def test_a_turn_alone_waits_for_the_others_and_keeps_them_out():
    turns, events = GpuTurns(), []

    def start(turn, name):
        def take():
            with turn(), turns.shared():
                events.append(name)

        (thread := threading.Thread(target=take)).start()
        thread.join(0.1)
        return thread

    with turns.shared():
        threads = [start(turns.alone, "alone"), start(turns.shared, "later")]
        events.append("first")
    for thread in threads:
        thread.join()
    assert events == ["first", "alone", "later"]
