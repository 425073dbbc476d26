"""A real PostgreSQL or service goes away under runners and local runs, or is read while written."""

import json
import os
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from sqlalchemy import select

from benchmarks.made_up_reports import as_a_runner_sends
from benchmarks.servers import Serve
from copyhunt.cli.local.runs import LocalRuns
from copyhunt.model.report import Report
from copyhunt.runners.machine.devices import HOST_DEVICE
from copyhunt.runners.worker.http_source import HttpSource
from copyhunt.runners.worker.worker import Worker
from copyhunt.runners.worker.worker_pool import WorkerPool
from copyhunt.service.store.database import open_database
from copyhunt.service.store.models import QueueEntry, Run
from tests.paths import ROOT
from tests.serving import PASSED
from tests.subjects import CORRECT, FEW_CASES, command, copyhunt_json

pytestmark = pytest.mark.slow

LEASE_SECONDS = 4


@pytest.fixture(autouse=True)
def _on_postgres(postgres, monkeypatch):
    monkeypatch.setenv("COPYHUNT_DATABASE_URL", postgres.new_database())
    monkeypatch.setenv("COPYHUNT_LEASE_SECONDS", str(LEASE_SECONDS))


@contextmanager
def stopped(postgres):
    postgres.kill()
    try:
        yield
    finally:
        postgres.start()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.alone
def test_only_a_silent_runner_loses_its_job_to_a_long_outage(service, postgres, monkeypatch):
    started, outage_began, outage_is_over = [], threading.Event(), threading.Event()

    def run_jobs(jobs, device, *_):
        started.append(jobs)
        (outage_began if len(started) % 2 else outage_is_over).wait(120)
        [job] = jobs
        return [
            as_a_runner_sends(
                Report(job.revision, job.suite, job.seed, device.target, checks=PASSED)
            )
        ]

    monkeypatch.setattr("copyhunt.runners.worker.worker.run_jobs", run_jobs)
    numbers = [service.submit(targets=["host"])[0] for _ in range(8)]
    sources = [HttpSource(service.url, service.tokens["runner"], HOST_DEVICE) for _ in numbers]
    pool = WorkerPool([Worker(source, HOST_DEVICE) for source in sources], "drained")
    with ThreadPoolExecutor(1) as thread:
        draining = thread.submit(pool.work, 120)
        wait_until(lambda: len(started) == len(numbers))
        with stopped(postgres):
            outage_began.set()
            time.sleep(LEASE_SECONDS + 1)
            assert service.http.get("/healthz").status_code == 503
        time.sleep(1)
        outage_is_over.set()
        assert draining.result()
    with service.database.reading() as session:
        jobs = [session.get_one(QueueEntry, number) for number in numbers]
        assert {(job.run.outcome, job.attempts_left) for job in jobs} == {("clean", 2)}

    [silent] = service.submit(targets=["host"])
    service.claim()
    wait_until(lambda: service.get(f"/runs/{silent}").json()["status"] == "queued")


def commit_waiting_subject(repo, tmp_path):
    """It makes the file `started`, and goes on when the file `go` exists."""
    started, go = tmp_path / "started", tmp_path / "go"
    waiting = f"import os, time\nopen({str(started)!r}, 'w')\n"
    waiting += f"while not os.path.exists({str(go)!r}): time.sleep(0.1)"
    repo.commit(python=waiting + CORRECT, config=FEW_CASES)
    return started, go


@contextmanager
def local_run(repo, tmp_path):
    """Yields once the subject has started."""
    started, _ = commit_waiting_subject(repo, tmp_path)
    options = ("--suite", "smoke", "--device", "host", "--rounds", 0)
    line = command("run", "--repo", repo.path, *options, "--report", tmp_path / "report.json")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, cwd=ROOT, env=os.environ, **pipes) as process:
        try:
            wait_until(lambda: started.exists() or process.poll() is not None)
            yield process
        finally:
            process.kill()


def lease_end(database):
    with database.reading() as session:
        return session.get_one(QueueEntry, 1).lease_ends_at


@pytest.mark.needs("g++")
@pytest.mark.alone
def test_a_local_run_keeps_its_heartbeat_and_its_result_through_outages(repo, postgres, tmp_path):
    database = open_database()
    with local_run(repo, tmp_path) as process:
        with stopped(postgres):
            time.sleep(LEASE_SECONDS / 2)
        before = lease_end(database)
        wait_until(lambda: lease_end(database) > before)
        with stopped(postgres):
            (tmp_path / "go").touch()
            _, errors = process.communicate(timeout=120)
    assert process.returncode == 3, errors
    assert "Traceback" not in errors
    assert "the store is away" in errors.splitlines()[-1]
    assert json.loads((tmp_path / "report.json").read_text())["report"]["checks"]

    with LocalRuns().database.reading() as session:
        assert session.get_one(Run, 1).outcome == "clean"


@pytest.mark.needs("g++")
def test_a_local_run_waits_for_a_store_that_is_away_at_its_end(
    repo, postgres, home, tmp_path, monkeypatch
):
    monkeypatch.setenv("COPYHUNT_LEASE_SECONDS", "120")
    with local_run(repo, tmp_path) as process:
        with stopped(postgres):
            (tmp_path / "go").touch()
            wait_until(lambda: list(home.glob("spool/*/1.json")))
        output, errors = process.communicate(timeout=120)
    assert (process.returncode, "run 1:" in output) == (0, True), errors
    assert list(home.glob("spool/*/*")) == []


def test_a_night_outlasts_a_restart_of_its_service(repo, home, tmp_path):
    started, go = commit_waiting_subject(repo, tmp_path)
    copyhunt_json("project", "add", "mine", repo.path)
    token = copyhunt_json("token", "create", "--scope", "runner")["token"]
    env = os.environ | {"COPYHUNT_TOKEN": token}
    with Serve() as service, ThreadPoolExecutor(1) as thread:
        options = ("--server", service.url, "--device", "host", "--suite", "smoke", "--no-sandbox")
        night = thread.submit(copyhunt_json, "nightly", *options, env=env)
        wait_until(lambda: started.exists() or night.done())
        service.kill()
        go.touch()
        wait_until(lambda: list(home.glob("spool/*/*.json")) or night.done())
        time.sleep(LEASE_SECONDS + 1)
        service.start()
        digest = night.result()
    assert (digest["finished"], [run["status"] for run in digest["runs"]]) == (True, ["done"])


def test_the_overview_loads_a_thousand_times_while_runs_finish(service, repo):
    def finish_runs():
        while not has_loaded.wait(0.2):
            finished.append(service.finish("main~1"))

    has_loaded, finished = threading.Event(), []
    service.finish(repo.commit())  # its cell reads the runs of its parent a second time
    with ThreadPoolExecutor(1) as thread:
        finishing = thread.submit(finish_runs)
        try:
            statuses, loads = set(), 0
            while loads < 1000 or (len(finished) <= 20 and not finishing.done()):
                statuses.add(service.http.get("/").status_code)
                loads += 1
        finally:
            has_loaded.set()
    finishing.result()
    assert statuses == {200}
    assert len(finished) > 20


def test_a_reader_sees_one_moment(service):
    [number] = service.submit()
    status = select(Run.status).filter_by(id=number)
    with service.database.reading() as session:
        assert session.scalar(status) == "queued"
        service.claim()
        assert session.scalar(status) == "queued"
