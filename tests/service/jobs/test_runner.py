"""A real runner process against a real service."""

import os
import subprocess
import threading
import time

import psutil
import pytest

from benchmarks.made_up_reports import as_a_runner_sends
from copyhunt.git import git
from copyhunt.home import cache_folder
from copyhunt.model.report import Report
from copyhunt.runners.machine.devices import Device, choose_devices
from copyhunt.runners.worker.http_source import HttpSource
from copyhunt.runners.worker.worker import Worker
from copyhunt.runners.worker.worker_pool import WorkerPool
from copyhunt.runners.workspace.cache_limit import in_use, trim_caches
from tests.paths import ROOT
from tests.service.jobs.test_submitting import H100, V100
from tests.serving import serving
from tests.subjects import CORRECT, FEW_CASES, command, copyhunt, copyhunt_json, script_as_test

pytestmark = pytest.mark.needs("g++")


def runner_env(service, scope="runner"):
    return os.environ | {"COPYHUNT_TOKEN": service.tokens[scope]}


def test_a_runner_mirrors_a_url_and_goes_on_after_a_bad_revision(service, repo, tmp_path):
    copyhunt_json("project", "add", "remote", repo.path.as_uri())
    repo.commit(python="import os\ndef foreach_copy(*_): os.abort()", config=FEW_CASES)
    repo.commit(python="def foreach_copy(:")
    repo.commit(python=CORRECT)
    for revision in ("main~2", "main~1", "main"):
        service.submit(revision, project="remote", suite="smoke", targets=["host"])

    # On a machine of its own, with none of the service's libraries.
    (tmp_path / "missing").mkdir()
    for library in ("fastapi", "sqlalchemy", "pydantic_settings", "pandas", "scipy"):
        (tmp_path / "missing" / f"{library}.py").write_text("raise ImportError")
    env = runner_env(service) | {
        "COPYHUNT_HOME": str(tmp_path / "elsewhere"),
        "PYTHONPATH": str(tmp_path / "missing"),
    }
    assert copyhunt_json("runner", "--server", service.url, "--device", "host", "--drain", env=env)[
        "runs"
    ] == [1, 2, 4, 5, 3]  # the hunt for the broken build goes first
    outcomes = [service.get(f"/runs/{number}").json()["outcome"] for number in (1, 2, 3)]
    assert outcomes == ["faults", "build_failed", "clean"]


def test_a_commit_that_the_runner_cannot_get_fails_the_run_and_not_the_runner(service, repo):
    repo.commit("Soon gone")
    service.submit()
    git("reset", "--hard", "HEAD~", cwd=repo.path)
    git("reflog", "expire", "--expire=now", "--all", cwd=repo.path)
    git("gc", "--prune=now", cwd=repo.path)
    copyhunt_json(
        "runner", "--server", service.url, "--device", "host", "--drain", env=runner_env(service)
    )
    run = service.get("/runs/1").json()
    assert (run["status"], "is not a commit" in run["error"]) == ("failed", True)


@pytest.mark.parametrize("how", ["terminate", "kill"])
@pytest.mark.slow
def test_a_runner_that_is_stopped_leaves_no_process_behind(service, repo, home, how):
    repo.commit(python=f"import time{CORRECT}    open('started', 'w')\n    time.sleep(600)")
    service.submit(suite="smoke")
    arguments = command("runner", "--server", service.url, "--device", "host")
    with subprocess.Popen(arguments, cwd=ROOT, env=runner_env(service)) as runner:
        while not list(home.glob("cache/checkouts/*/*/started")):
            assert runner.poll() is None
            time.sleep(0.1)
        children = psutil.Process(runner.pid).children(recursive=True)
        getattr(runner, how)()
    alive = psutil.wait_procs(children, timeout=10)[1]
    assert len(children) >= 5  # the supervisor and its server, and the subject and its two parents
    assert [process for process in alive if process.status() != "zombie"] == []
    assert service.get("/runs/1").json()["status"] == (
        "queued" if how == "terminate" else "running"
    )


@pytest.mark.slow
def test_a_runner_that_cannot_work_says_why(service, tmp_path):
    arguments = ("runner", "--server", service.url, "--once")
    elsewhere = os.environ | {"COPYHUNT_HOME": str(tmp_path / "elsewhere")}
    results = [copyhunt(*arguments, env=env) for env in (elsewhere, runner_env(service, "read"))]
    service.process.terminate()
    service.process.join()
    results.append(copyhunt(*arguments, env=runner_env(service)))
    assert [result.returncode for result in results] == [2, 2, 3]
    for result, words in zip(
        results, ("COPYHUNT_TOKEN", "needs the runner scope", "cannot reach"), strict=True
    ):
        assert words in result.stderr


@pytest.mark.slow
def test_a_report_waits_on_disk_while_the_service_is_away(service, repo, home, tmp_path):
    started, go = tmp_path / "started", tmp_path / "go"
    waiting = f"import os, time\nopen({str(started)!r}, 'w')\n"
    waiting += f"while not os.path.exists({str(go)!r}): time.sleep(0.1)"
    repo.commit(python=waiting + CORRECT, config=FEW_CASES)
    service.submit(suite="smoke")
    env, options = runner_env(service), ("--device", "host", "--once", "--no-sandbox")
    with subprocess.Popen(
        command("runner", "--server", service.url, *options), cwd=ROOT, env=env
    ) as runner:
        while not started.exists():
            assert runner.poll() is None
            time.sleep(0.1)
        service.process.kill()
        go.touch()
    assert (runner.returncode, len(list(home.glob("spool/*/*.json")))) == (3, 1)
    with serving() as again:
        assert copyhunt_json("runner", "--server", again.url, *options, env=env)["runs"] == []
        assert (again.get("/runs/1").json()["outcome"], list(home.glob("spool/*/*"))) == (
            "clean",
            [],
        )


def test_a_report_can_be_carried_from_a_host_with_no_network(service, repo, tmp_path):
    repo.commit(python=CORRECT, config=FEW_CASES)
    offline, file = (
        os.environ | {"COPYHUNT_HOME": str(tmp_path / "offline")},
        tmp_path / "report.json",
    )
    copyhunt_json("run", "--repo", repo.path, "--suite", "smoke", "--report", file, env=offline)
    upload = ("upload", file, "--server", service.url, "--project", "mine")
    assert "admin scope" in copyhunt(*upload, env=runner_env(service)).stderr
    assert [copyhunt_json(*upload, env=runner_env(service, "admin"))["id"] for _ in range(2)] == [
        1,
        1,
    ]
    assert service.get("/runs/1").json()["outcome"] == "clean"
    file.write_text(file.read_text().replace('"format_version": 1', '"format_version": 9'))
    assert "report format 9" in copyhunt(*upload, env=runner_env(service, "admin")).stderr


def test_the_cache_drops_the_longest_unused_checkouts_but_none_in_use(monkeypatch, tmp_path):
    monkeypatch.setenv("COPYHUNT_KERNEL_CACHE", str(tmp_path / "kernels"))
    monkeypatch.setenv("COPYHUNT_CACHE_GIB", str(2.5 / 1024))
    folders = [cache_folder("checkouts", "repo", name) for name in "abcd"]
    for age, folder in enumerate(folders):
        (folder / "built").write_bytes(os.urandom(1 << 20))
        with in_use(folder):
            os.utime(f"{folder}.used", (age, age))
    with in_use(folders[0]):
        os.utime(f"{folders[0]}.used", (0, 0))
        trim_caches()
    assert [folder.exists() for folder in folders] == [True, False, False, True]


def test_a_host_has_a_runner_for_each_gpu(service, monkeypatch):
    gpus = [Device(target, index, uuid=f"GPU-{index}") for index, target in enumerate((V100, H100))]
    monkeypatch.setattr("copyhunt.runners.machine.devices.find_gpus", lambda: gpus)
    both_busy = threading.Barrier(2, timeout=60)

    def run_jobs(jobs, device, *_):
        both_busy.wait()
        return [as_a_runner_sends(Report(j.revision, j.suite, j.seed, device.target)) for j in jobs]

    monkeypatch.setattr("copyhunt.runners.worker.worker.run_jobs", run_jobs)
    service.submit(targets=["sm_70", "H100"])
    workers = [
        Worker(HttpSource(service.url, service.tokens["runner"], device), device)
        for device in choose_devices("all")
    ]
    assert WorkerPool(workers, "drained").work()
    runs = service.get("/runs", status="done").json()["runs"]
    assert [run["target"] for run in runs] == [H100.label, V100.label]
    assert "git" in service.get("/runners").json()["runners"][1]["equipment"]["tools"]


@pytest.mark.slow
def test_a_hunt_of_the_api_takes_a_new_test_to_old_commits(service, repo):
    good = repo.commit(config=script_as_test(), files={"check.sh": "true"})
    culprit = repo.commit(files={"bug": ""})
    repo.commit("Add the test", files={"check.sh": "test ! -e bug"})
    hunt = {"project": "mine", "good": good, "bad": "main", "suite": "smoke"}
    refused = service.post("/hunts", hunt | {"overlay": ["absent.sh"]}, "submit")
    assert refused.status_code == 422
    assert service.post("/hunts", hunt | {"overlay": ["check.sh"]}, "submit").status_code == 202
    options = ("--server", service.url, "--device", "host", "--drain")
    copyhunt_json("runner", *options, env=runner_env(service))
    assert service.get("/hunts/1").json()["commits"] == [culprit]
