"""Whatever a subject does, the result is a report."""

import sys
import venv

import psutil
import pytest

from tests.subjects import CONFIG, CORRECT

pytestmark = [pytest.mark.slow, pytest.mark.needs("g++")]

LIMITS = "[limits]\ncase_seconds = 4\nmemory_gib = 1\nbuild_seconds = 2\n"


def misbehaving(statement):
    """Right, except on one case."""
    return f"import ctypes, os, sys, time{CORRECT}        while dst.size == 2049: {statement}\n"


@pytest.mark.parametrize(
    ("statement", "kind", "message"),
    [
        ("ctypes.string_at(8, 1)", "crash", "SEGV"),
        ("os.abort()", "crash", "SIGABRT"),
        ("os._exit(0)", "crash", "exited with status 0"),
        ("sys.exit(3)", "error", "SystemExit: 3"),
        ("raise KeyError('\\udc80')", "error", "KeyError"),
        ("time.sleep(1)", "timeout", "did not finish in 4 s"),
        ("print('x' * 100_000)", "crash", "printed more than 64 MiB"),
        ("srcs.append(b'x' * 2**27); time.sleep(0.02)", "crash", "used more than 1.0 GiB"),
    ],
)
@pytest.mark.alone
def test_it_becomes_one_finding_and_the_other_cases_still_run(repo, statement, kind, message):
    repo.commit(python=misbehaving(statement), config=CONFIG + LIMITS)
    report = repo.run(("length/2049/float32>float32", "offset/*float32>float32"))
    [finding] = report.findings
    assert (report.outcome, finding.kind, finding.case) == (
        "faults",
        kind,
        "length/2049/float32>float32",
    )
    assert message in finding.message
    assert report.checks[0].cases_run == 4
    assert len(finding.log) < 30_000


@pytest.mark.alone
def test_a_subject_that_always_hangs_is_not_waited_for_in_every_case(repo):
    hangs = "import time\ndef foreach_copy(dsts, srcs):\n    time.sleep(1000)"
    repo.commit(python=hangs, config=CONFIG + LIMITS)
    report = repo.run(("*",))
    assert [finding.kind for finding in report.findings] == ["timeout"]
    assert [check.cases_run for check in report.checks] == [2, 0, 0, 0]


def test_processes_that_a_subject_leaves_behind_are_ended(repo, tmp_path):
    record = tmp_path / "ids"
    spawn = f"""
import subprocess
for detached in (False, True):
    child = subprocess.Popen(["sleep", "600"], start_new_session=detached)
    print(child.pid, file=open({str(record)!r}, "a"), flush=True)
"""
    repo.commit(python=spawn + CORRECT, config=CONFIG)
    assert repo.run().outcome == "clean"
    ids = list(map(int, record.read_text().split()))
    left = [
        p for p in psutil.process_iter(["status"]) if p.pid in ids and p.info["status"] != "zombie"
    ]
    assert len(ids) >= 6
    assert psutil.wait_procs(left, timeout=10)[1] == []


@pytest.mark.parametrize(
    ("python", "config", "message"),
    [
        (CORRECT, CONFIG + 'build = "echo no such header >&2; exit 2"', "status 2\nno such header"),
        (CORRECT, CONFIG + 'build = "sleep 600"\n' + LIMITS, "did not finish in 2 s"),
        ("def foreach_copy(:", CONFIG, "SyntaxError"),
        ("def another_name(): pass", CONFIG, "has no attribute 'foreach_copy'"),
        ("import os; os.abort()", CONFIG, "SIGABRT"),
        (CORRECT, "[subject]\nentri = 'a:b'", "did you mean 'entry'?"),
        (CORRECT, None, "has no copyhunt.toml"),
    ],
)
def test_a_revision_that_does_not_build(repo, python, config, message):
    repo.commit(python=python, config=config)
    report = repo.run()
    assert (report.outcome, report.findings) == ("build_failed", ())
    assert message in report.build_error


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (CONFIG + 'python = "/no/such/python"', "cannot start /no/such/python"),
        (CONFIG.replace("numpy", "cupy"), "takes cupy arrays, which host cannot hold"),
    ],
)
def test_what_the_machine_lacks_is_not_the_revisions_fault(repo, config, message):
    repo.commit(python=CORRECT, config=config)
    report = repo.run()
    assert report.outcome == "not_checked"
    assert message in report.checks[0].reason


def test_a_subject_has_its_own_interpreter_a_cached_build_and_no_token(repo, tmp_path, monkeypatch):
    venv.create(tmp_path / "env", symlinks=True)
    monkeypatch.setenv("COPYHUNT_TOKEN", "secret")
    python = f"""
import importlib.util, os, sys
assert sys.prefix == {str(tmp_path / "env")!r} != {sys.prefix!r}
assert "COPYHUNT_TOKEN" not in os.environ and not importlib.util.find_spec("fastapi")
"""
    config = f'{CONFIG}python = "{tmp_path}/env/bin/python"\nbuild = "echo >> {tmp_path}/builds"'
    repo.commit(python=python + CORRECT, config=config)
    assert [repo.run().outcome for _ in range(2)] == ["clean", "clean"]
    assert (tmp_path / "builds").read_text() == "\n\n"  # once plain, once with the sanitizer


def test_what_a_build_and_its_subject_print_is_in_the_log(repo):
    build = "build = 'echo fetching https://me:secret@127.0.0.1/x'\n"
    repo.commit(
        python=f"{CORRECT}        print('copied', dst.size, flush=True)\n", config=CONFIG + build
    )
    log = repo.run().log
    assert "\nfetching https://127.0.0.1/x\n--- the subject\ncopied 1\n" in log
    assert "secret" not in log


def test_only_the_end_of_a_long_log_is_kept(repo):
    repo.commit(python=CORRECT, config=CONFIG + "build = 'seq 10000; seq 10001 20000'\n")
    first, second, *_, last = repo.run().log.splitlines()
    assert (first, last) == ("[earlier output was dropped]", "20000")
    assert 9000 < int(second) < 10000
