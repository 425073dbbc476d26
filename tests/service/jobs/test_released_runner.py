"""The runners of releases 0.3 and 0.5, from this repository's history, against today's service."""

import compileall
import os
import subprocess

import pytest

from copyhunt.git import GitError, git
from tests.paths import ROOT
from tests.subjects import GUARDED, NATIVE, NATIVE_CONFIG, OVER_READING, copyhunt_json

RELEASE = "a5dd8fd"
CONFIG = NATIVE_CONFIG + 'skip = ["[cmot]*", "list/*", "*float16*"]\n'
BENCHMARK = '[[benchmarks]]\nname = "a"\ncommand = "sh bench.sh"\n'


def rate(value):
    return {"bench.sh": f"printf '%s\\n' name,value,unit rate,{value}.$(($$ % 97)),ops/ms"}


@pytest.fixture
def released(tmp_path):
    folder = source_of(RELEASE, tmp_path)
    assert "PROTOCOL" not in (folder / "copyhunt/job.py").read_text()
    return folder


def source_of(release, tmp_path):
    try:
        git("archive", f"--output={tmp_path}/release.tar", release, cwd=ROOT)
    except GitError:
        pytest.skip("this checkout lacks the history of the release")
    (folder := tmp_path / "release").mkdir()
    subprocess.run(["tar", "-xf", tmp_path / "release.tar", "-C", folder], check=True)
    compileall.compile_dir(folder, quiet=2)
    return folder


def drain(service, folder):
    env = os.environ | {"COPYHUNT_TOKEN": service.tokens["runner"], "PYTHONPATH": str(folder)}
    arguments = ("runner", "--server", service.url, "--device", "host", "--drain")
    copyhunt_json(*arguments, env=env, cwd=folder)
    return [(a["kind"], a["state"], a["commits"]) for a in service.get("/alerts").json()["alerts"]]


@pytest.mark.needs("g++")
def test_it_runs_hunts_and_gates_and_hands_its_alert_to_a_new_runner(service, repo, released):
    def measure(folder, revision="main", **fields):
        [number] = service.submit(revision, suite="smoke", targets=["host"], **fields)
        return drain(service, folder), service.get(f"/runs/{number}/verdict").json()

    repo.commit(python=NATIVE, cpp=GUARDED, config=CONFIG + BENCHMARK, files=rate(900))
    assert measure(released)[0] == []
    culprit = repo.commit(cpp=OVER_READING)
    repo.commit()
    assert measure(released)[0] == [("finding", "open", [culprit])]

    git("switch", "--create", "topic", cwd=repo.path)
    repo.commit(files=rate(300))
    verdict = measure(released, "topic")[1]
    assert (verdict["verdict"], verdict["cases"][0]["verdict"]) == ("worse", "slower")
    repo.commit(
        files=rate(900), config=CONFIG.replace("[cmot]*", 'length/1/*", "[cmot]*') + BENCHMARK
    )
    assert measure(released, "topic")[1]["dropped_cases"] == ["length/1/float32>float32"]

    git("switch", "main", cwd=repo.path)
    repo.commit(cpp=OVER_READING.replace("= src[i]", "= *(src + i)"))
    alerts, verdict = measure(ROOT, compare=True)
    assert (alerts, verdict["verdict"]) == ([("finding", "open", [culprit])], "passed")
    repo.commit(cpp=GUARDED)
    assert measure(ROOT)[0] == [("finding", "fixed", [culprit])]
    [series] = service.get("/history", project="mine", case="bench/a/rate").json()["series"]
    assert [point["higher_is_better"] for point in series["points"]] == [True] * 4


def test_a_runner_of_0_5_gets_no_key_that_it_would_refuse(service, repo, tmp_path):
    """A gate's job has every key. Its runner records no packages, which is no change."""
    released = source_of("71b951a", tmp_path)
    git("switch", "--create", "topic", cwd=repo.path)
    repo.commit(config=BENCHMARK, files=rate(900)), repo.commit()
    [number] = service.submit("topic", base="topic~", suite="smoke", targets=["host"])
    drain(service, released)
    verdict = service.get(f"/runs/{number}/verdict").json()
    assert (verdict["alternated"], verdict["changed_packages"]) == (True, {})
    assert service.get(f"/runs/{number}").json()["environment"]["copyhunt"] == "0.5.0"
