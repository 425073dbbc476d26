"""The two checks that call a subject many times."""

import pytest

from benchmarks.call_faults import SUBJECTS, is_as_expected, run
from copyhunt.model.job import Options
from copyhunt.runners.machine.devices import choose_device
from tests.subjects import CONFIG, CORRECT, copyhunt_json

pytestmark = pytest.mark.slow

CASE = "length/2049/float32>float32"
HEADER = """
import collections, ctypes, mmap
kept, recent, libc = [], collections.deque(maxlen=1500), ctypes.CDLL(None)
ring = mmap.mmap(-1, 1 << 30)
MAP_AND_TOUCH = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | mmap.MAP_POPULATE
"""


def also(line):
    return f"{HEADER}{CORRECT}    {line}\n"


def leak_check(repo, line):
    repo.commit(python=also(line), config=CONFIG)
    report = repo.run((CASE,), checks=("leak",))
    return report, next(check for check in report.checks if check.name == "leak")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("libc.malloc(2000)", "host memory grows by about 2"),
        ("kept.append(dsts)", "host memory grows"),
        ("libc.mmap(None, 4096, 3, MAP_AND_TOUCH, -1, 0)", "mapped host memory grows by about 4"),
        ("kept.append(mmap.mmap(-1, 1 << 20)); kept[-1].write(bytes(1 << 20))", "memory grows"),
    ],
)
def test_a_leak_is_found_and_shrunk(repo, line, message):
    [finding] = leak_check(repo, line)[0].findings
    assert (finding.kind, message in finding.message, finding.cases) == ("leak", True, (CASE,))
    assert finding.smallest.pairs[0].dst.elements == 1


@pytest.mark.parametrize(
    "line",
    [
        "pass",
        "recent.append(bytes(1000))",
        "len(kept) < 50 and kept.append(bytearray(1 << 20))",
        "cycle = [bytes(1000)]; cycle.append(cycle)",
        "kept.append(bytes(1000)) if len(kept) < 3000 else kept.clear()",
        "ring.write(bytes(1000))",
    ],
)
def test_memory_that_stops_growing_is_no_leak(repo, line):
    report, check = leak_check(repo, line)
    assert (report.findings, check.status, check.cases_run) == ((), "clean", 1)


def on_a_device_that_holds(expression, line):
    """A subject with a stand-in for the driver's count of the GPU's used bytes."""
    stand_in = f"""
import time, copyhunt.runners.child.checks.leaks as leaks
leaks.LeakCheck._device_bytes = lambda _: int({expression})
"""
    return also(line) + stand_in


@pytest.mark.parametrize(
    "strangers", ["(len(recent) > 200) * 2**32", "time.monotonic() * 2**38"], ids=["once", "always"]
)
def test_what_another_process_takes_of_the_gpu_does_not_make_a_cache_a_leak(repo, strangers):
    subject = on_a_device_that_holds(strangers, "recent.append(bytes(1000))")
    repo.commit(python=subject, config=CONFIG)
    report = repo.run((CASE,), checks=("leak",))
    assert (report.findings, report.checks[1].status) == ((), "clean")


def test_a_large_leak_on_the_gpu_is_found_before_its_memory_runs_out(repo):
    line = "kept.append(bytes(100)); assert len(kept) < 1000, 'out of memory'"
    repo.commit(python=on_a_device_that_holds("len(kept) * 2**24", line), config=CONFIG)
    [finding] = repo.run((CASE,), checks=("leak",)).findings
    assert (finding.kind, finding.message) == ("leak", "device memory grows with each call")


def test_a_check_that_cannot_see_its_planted_leak_is_not_believed(repo):
    blind = "import copyhunt.runners.child.memory.meters as m; m.HOST_METERS.clear()"
    check = leak_check(repo, blind)[1]
    assert (check.status, check.reason) == ("not_checked", "leak did not catch a planted fault")


@pytest.mark.needs("g++")
@pytest.mark.slow
def test_a_leak_is_hunted_and_reproduced(repo):
    good = repo.commit(python=also("pass"), config=CONFIG)
    culprit = repo.commit(python=also("kept.append(bytes(1 << 20))"))
    repo.commit()
    where = ("--repo", repo.path, "--device", "host")
    hunt = copyhunt_json("hunt", good, "main", *where, "--case", CASE, status=1)
    assert (hunt["commits"], hunt["causes"][0]["symptoms"]) == ([culprit], [f"Leak, {CASE}"])
    [finding] = copyhunt_json("run", *where, "--case", CASE, status=1)["findings"]
    token = finding["repro"].split()[2]
    assert copyhunt_json("repro", token, *where, status=1)["findings"][0]["kind"] == "leak"
    copyhunt_json("repro", token, *where, "--rev", good)


@pytest.mark.gpu
@pytest.mark.parametrize("name", SUBJECTS)
def test_planted_subjects_on_a_gpu(name):
    subject = SUBJECTS[name]
    if "torch" in name:
        pytest.importorskip("torch")
    options = Options(("length/*/float32>bfloat16",), rounds=0, checks=("stream_order", "leak"))
    report = run(subject, "quick", choose_device("cuda:0"), options)
    assert is_as_expected(subject, report), (report.checks, report.findings)
    assert all(finding.smallest.pairs[0].dst.elements == 1 for finding in report.findings)
