"""Submits some of the demo's commits over REST, and has a runner do their runs and hunts."""

import os
import subprocess
import sys
from itertools import count
from pathlib import Path

from sqlalchemy import select

import copyhunt
from copyhunt.demo.repository import build_repository
from copyhunt.home import home
from copyhunt.runners.machine.devices import Device
from copyhunt.runners.progress import Progress
from copyhunt.runners.worker.api import Api
from copyhunt.service.api.tokens import temporary_token
from copyhunt.service.projects.projects import local_project
from copyhunt.service.store.database import Database
from copyhunt.service.store.models import Project

SUITE = "smoke"
MEASURED = (0, 5, 7, 8, 10, 13)  # as nights would catch them; the hunts must find the others


def run_demo(url: str, database: Database, device: Device, progress: Progress) -> list[int]:
    """Returns the measured commits' runs, oldest first."""
    # A demo of its own each time: an earlier one's results would leave nothing to hunt for.
    with database.reading() as session:
        taken = set(session.scalars(select(Project.repository)))
    folders = (home().resolve() / ("demo" if n == 1 else f"demo-{n}") for n in count(1))
    folder = next(folder for folder in folders if str(folder) not in taken)
    commits, numbers = build_repository(folder), []
    with database.writing() as session:
        project = local_project(session, str(folder)).name
    with (
        temporary_token(database, "submit", "demo") as submitter,
        temporary_token(database, "runner", "demo") as runner,
    ):
        api = Api(url, submitter)
        request = {"project": project, "suite": SUITE, "targets": [device.target.label]}
        for done, index in enumerate(MEASURED):
            progress("nights", done, len(MEASURED))
            sha, title = commits[index]
            progress(title, 0, 1)
            numbers.append(api.post("/runs", {**request, "revision": sha})["runs"][0]["id"])
            _drain(url, runner, project, device)
            progress(title, 1, 1)
            if (run := api.get(f"/runs/{numbers[-1]}"))["status"] != "done":
                raise RuntimeError(f"run {run['id']} is {run['status']}: {run['error']}")
        progress("nights", len(MEASURED), len(MEASURED))
    return numbers


def _drain(url: str, token: str, project: str, device: Device) -> None:
    command = [sys.executable, "-m", "copyhunt", "runner", "--server", url, "--drain"]
    command += ["--project", project, "--device", device.name]
    env = {**os.environ, "COPYHUNT_TOKEN": token, "COPYHUNT_HOME": str(home())}
    # Started beside the package, so that it is found in a bare checkout too.
    beside = Path(copyhunt.__file__).parent.parent
    with subprocess.Popen(
        command, cwd=beside, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            log = process.communicate()[0]
        finally:
            process.terminate()
    if process.returncode:
        raise RuntimeError(f"the runner stopped:\n{log[-2000:]}")
