"""A real runner process against a real service."""

import os
import subprocess
import time

import psutil
import pytest

from copyhunt.git import git
from tests.paths import ROOT
from tests.subjects import CONFIG, CORRECT, command, copyhunt, copyhunt_json

pytestmark = pytest.mark.needs("g++")

FEW_CASES = CONFIG + 'skip = ["[cmot]*", "list/*", "*float16*"]\n'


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
    ] == [1, 2, 3]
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
def test_a_runner_that_is_stopped_leaves_no_process_behind(service, repo, tmp_path, how):
    started = tmp_path / "started"
    repo.commit(python=f"import time{CORRECT}    open({str(started)!r}, 'w')\n    time.sleep(600)")
    service.submit(suite="smoke")
    arguments = command("runner", "--server", service.url, "--device", "host")
    with subprocess.Popen(arguments, cwd=ROOT, env=runner_env(service)) as runner:
        while not started.exists():
            assert runner.poll() is None
            time.sleep(0.1)
        children = psutil.Process(runner.pid).children(recursive=True)
        getattr(runner, how)()
    alive = psutil.wait_procs(children, timeout=10)[1]
    assert len(children) == 2
    assert [process for process in alive if process.status() != "zombie"] == []
    assert service.get("/runs/1").json()["status"] == (
        "queued" if how == "terminate" else "running"
    )


def test_a_runner_that_cannot_work_says_why(service):
    arguments = ("runner", "--server", service.url, "--once")
    results = [copyhunt(*arguments), copyhunt(*arguments, env=runner_env(service, "read"))]
    service.process.terminate()
    service.process.wait()
    results.append(copyhunt(*arguments, env=runner_env(service)))
    assert [result.returncode for result in results] == [2, 2, 3]
    for result, words in zip(
        results, ("COPYHUNT_TOKEN", "needs the runner scope", "cannot reach"), strict=True
    ):
        assert words in result.stderr
