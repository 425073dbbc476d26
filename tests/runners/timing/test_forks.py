"""Processes are forked after the subject's import, where that is safe."""

from collections import Counter

import pytest

from tests.subjects import CONFIG

TIMED = ("time/small/float32>float32",)
NOTING = """
import functools, os

@functools.cache
def note(event, process):
    with open({log!r}, "a") as file:
        print(event, process, os.getppid(), file=file)

note("import", os.getpid())
{start}

def foreach_copy(dsts, srcs):
    note("call", os.getpid())
    for dst, src in zip(dsts, srcs):
        {copy}
"""


def commit_noting(repo, log, start="", copy="dst[...] = src"):
    repo.commit(python=NOTING.format(log=str(log), start=start, copy=copy), config=CONFIG)


def events(log, kind):
    return [line.split()[1:] for line in log.read_text().splitlines() if line.startswith(kind)]


@pytest.mark.slow
@pytest.mark.needs("g++")
def test_a_comparison_of_21_rounds_imports_its_subject_at_most_16_times(repo, tmp_path):
    commit_noting(repo, log := tmp_path / "log")
    repo.commit()
    repo.ask("compare", "HEAD~", "HEAD", "--suite", "smoke", "--case", *TIMED, "--rounds", 21)
    print(len(events(log, "import")), "imports")
    assert len(events(log, "import")) <= 16
    assert len({process for process, _ in events(log, "call")}) >= 2 * 21


def test_rounds_are_spread_over_several_parents(repo, tmp_path):
    commit_noting(repo, log := tmp_path / "log")
    repo.run(TIMED, checks=("values",), rounds=6)
    parents = Counter(parent for _, parent in events(log, "call")[1:])
    assert sorted(parents.values()) == [2, 2, 2]


@pytest.mark.parametrize(
    ("start", "copy", "reason"),
    [
        (
            "import concurrent.futures as f; pool = f.ThreadPoolExecutor(1); pool.submit(int)",
            "pool.submit(dst.__setitem__, ..., src).result()",
            "starts a thread",
        ),
        (
            "import subprocess; cat = subprocess.Popen('cat', stdin=-1)",
            "assert os.waitpid(cat.pid, os.WNOHANG) == (0, 0); dst[...] = src",
            "starts a thread, a process",
        ),
        (
            "source = open(__file__, 'rb', 0); first = functools.cache(source.read)",
            "assert first(); dst[...] = src",
            "mycopy.py open",
        ),
    ],
    ids=["thread", "process", "file"],
)
def test_a_subject_that_cannot_be_forked_is_imported_by_each_process(
    repo, tmp_path, start, copy, reason
):
    commit_noting(repo, log := tmp_path / "log", start, copy)
    report = repo.run(TIMED, checks=("values",), rounds=4)
    assert report.findings == ()
    assert len(report.timings[0].call) == 4
    assert events(log, "import") == events(log, "call")
    assert reason in report.log


def test_a_crash_costs_no_further_import(repo, tmp_path):
    commit_noting(repo, log := tmp_path / "log", copy="os.abort()")
    [finding] = repo.run(checks=("values",)).findings
    assert finding.kind == "crash"
    assert len(events(log, "call")) > 2
    assert len(events(log, "import")) == 1


@pytest.mark.slow
@pytest.mark.parametrize(("is_marked", "imports"), [(False, 3), (True, 5)])
def test_pytorch_has_a_say_in_whether_a_subject_is_forked(repo, tmp_path, is_marked, imports):
    pytest.importorskip("torch")
    mark = f"lambda: setattr(torch.cuda, '_is_in_bad_fork', lambda: {is_marked})"
    start = f"import torch; os.register_at_fork(after_in_child={mark})"
    commit_noting(repo, log := tmp_path / "log", start)
    repo.run(TIMED, checks=("values",), rounds=4)
    assert len(events(log, "import")) == imports
