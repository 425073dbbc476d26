"""Nothing that another run has left takes part in a run."""

import json
import os
import signal
import subprocess
import time

import pytest

from tests.paths import ROOT
from tests.subjects import command, script_as_test, values_in

BUILT = '[subject]\nbuild = "echo built >> {log}; cp source made; mkdir -p out"\n'
AS_BUILT = (
    'test "$(cat source)$(cat made)" = 11 && test -x check.sh -a -d out -a ! -e left -a ! -e out/x'
)


def commit_script(repo, script, subject="", **files):
    repo.commit(config=subject + script_as_test(), files={"check.sh": script, **files})
    (repo.path / "check.sh").chmod(0o755)
    return repo.commit()


@pytest.mark.parametrize(
    "damage",
    [
        "echo 2 > source; echo 2 > made; touch left out/x",
        "touch -r made stamp; echo 2 > made; touch -r stamp made",
        "rm -r out made; ln -s source out; chmod -x check.sh",
        "mkdir -p left/deep; chmod 0 left/deep left out",
    ],
)
def test_a_checkout_is_put_back_without_a_second_build(repo, tmp_path, damage):
    log = tmp_path / "builds"
    commit_script(repo, f"{AS_BUILT} && {{ {damage}; }}", BUILT.format(log=log), source="1")
    assert [repo.run(()).checks[0].status for _ in range(3)] == ["clean"] * 3
    assert log.read_text() == "built\n"


def test_a_link_that_a_run_left_is_not_followed(repo, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "kept").write_text("mine")
    script = f"rm -r data; ln -s {outside} data"
    commit_script(repo, f"test -f data/kept -a ! -L data && {script}", **{"data/kept": "theirs"})
    assert [repo.run(()).checks[0].status for _ in range(2)] == ["clean"] * 2
    assert (outside / "kept").read_text() == "mine"


@pytest.mark.needs("g++")
def test_a_build_is_not_reused_under_other_flags(repo, monkeypatch, tmp_path):
    log = tmp_path / "builds"
    subject = f'[subject]\nbuild = "echo $CXXFLAGS >> {log}; g++ $CXXFLAGS main.cpp -o main"\n'
    commit_script(repo, "./main", subject, **{"main.cpp": "int main() { return STATUS; }"})
    outcomes = []
    for status, terminal in ((0, "1"), (1, "1"), (0, "2")):
        monkeypatch.setenv("CXXFLAGS", f"-DSTATUS={status}")
        monkeypatch.setenv("TMUX_PANE", terminal)
        outcomes.append(repo.run(()).checks[0].status)
    assert outcomes == ["clean", "faults", "clean"]
    assert log.read_text().split() == ["-DSTATUS=0", "-DSTATUS=1"]


@pytest.mark.slow
def test_runs_at_once_do_not_share_a_checkout(repo):
    commit_script(repo, "mkdir busy && sleep 3 && rmdir busy")
    arguments = command("run", "--repo", repo.path, "--device", "host", "--json")
    runs = [subprocess.Popen(arguments, cwd=ROOT, stdout=subprocess.PIPE) for _ in range(3)]
    assert [values_in(json.loads(run.communicate()[0])) for run in runs] == ["clean"] * 3


@pytest.mark.slow
def test_a_hunt_that_was_stopped_in_a_test_names_the_right_commit(repo, tmp_path):
    waits, reached = tmp_path / "waits", tmp_path / "reached"
    script = f"""
        mkdir busy || exit 1
        if test -e {waits} -a -e middle; then touch {reached}; sleep 600; fi
        rmdir busy; test ! -e bug
    """
    good = commit_script(repo, script)
    repo.commit(files={"middle": ""})
    (repo.path / "middle").unlink()
    culprit = repo.commit(files={"bug": ""})
    waits.touch()
    arguments = command("hunt", good, "HEAD", "--repo", repo.path, "--device", "host")
    with subprocess.Popen(arguments, cwd=ROOT, process_group=0) as hunt:
        while not reached.exists():
            assert hunt.poll() is None
            time.sleep(0.1)
        os.killpg(hunt.pid, signal.SIGINT)
    waits.unlink()
    resumed = repo.ask("hunt", good, "HEAD", status=1)
    assert resumed["id"] == 1
    assert resumed["commits"] == [culprit]
