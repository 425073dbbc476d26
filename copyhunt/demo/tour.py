"""Submits the demo's commits over REST, and has a runner process work through them."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

import copyhunt
from copyhunt.demo.repository import build_repository
from copyhunt.home import home
from copyhunt.runners.checks import Progress
from copyhunt.runners.devices import Device
from copyhunt.service.database import Database
from copyhunt.service.projects import local_project
from copyhunt.service.tokens import create_token, revoke_token

SUITE = "smoke"


def run_demo(url: str, database: Database, device: Device, progress: Progress) -> list[int]:
    """Returns the finished runs' numbers, oldest commit first."""
    folder = home().resolve() / "demo"
    commits = build_repository(folder)
    with database.writing() as session:
        project = local_project(session, str(folder)).name
        submitter, runner = (
            create_token(session, "submit", "demo"),
            create_token(session, "runner", "demo"),
        )
    headers = {"Authorization": f"Bearer {submitter}"}
    try:
        with httpx.Client(
            base_url=f"{url}/api/v1", headers=headers, timeout=60, trust_env=False
        ) as api:
            request = {"project": project, "suite": SUITE, "targets": [device.target.label]}
            with _runner(url, runner, project, device) as process:
                answers = [
                    api.post("/runs", json={**request, "revision": sha}) for sha, _ in commits
                ]
                numbers = [answer.raise_for_status().json()["runs"][0]["id"] for answer in answers]
                for done, (number, (_, title)) in enumerate(zip(numbers, commits, strict=True)):
                    progress("commits", done, len(commits))
                    _follow(api, number, title, process, progress)
                progress("commits", len(commits), len(commits))
    finally:
        with database.writing() as session:
            revoke_token(session, submitter)
            revoke_token(session, runner)
    return numbers


@contextmanager
def _runner(
    url: str, token: str, project: str, device: Device
) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-m", "copyhunt", "runner", "--server", url]
    command += ["--project", project, "--device", device.name]
    env = {
        **os.environ,
        "COPYHUNT_TOKEN": token,
        "COPYHUNT_HOME": str(home()),
        "no_proxy": "127.0.0.1",
    }
    with tempfile.TemporaryFile() as log:
        # Started beside the package, so that it is found in a bare checkout too.
        beside = Path(copyhunt.__file__).parent.parent
        process = subprocess.Popen(command, cwd=beside, env=env, stdout=log, stderr=log)
        try:
            yield process
        except ChildProcessError:
            log.seek(0)
            raise RuntimeError(f"the runner stopped:\n{log.read().decode()[-2000:]}") from None
        finally:
            process.terminate()
            process.wait()


def _follow(
    api: httpx.Client, number: int, title: str, runner: subprocess.Popen[bytes], progress: Progress
) -> None:
    while (run := api.get(f"/runs/{number}").raise_for_status().json())["status"] != "done":
        if run["status"] == "failed":
            raise RuntimeError(f"run {number} failed: {run['error']}")
        if runner.poll() is not None:
            raise ChildProcessError
        stage = run["stage"] or {"done": 0, "total": 1}
        progress(title, stage["done"], max(stage["total"], stage["done"] + 1))
        time.sleep(0.5)
    progress(title, 1, 1)
