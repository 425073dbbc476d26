"""Submits some of the demo's commits over REST, and has a runner do their runs and hunts."""

from itertools import count

from sqlalchemy import select

from copyhunt.demo.repository import build_repository
from copyhunt.home import home
from copyhunt.model.job import Sandboxing
from copyhunt.runners.machine.devices import Device
from copyhunt.runners.progress import Progress
from copyhunt.runners.worker.api import Api
from copyhunt.runners.worker.http_source import HttpSource
from copyhunt.runners.worker.worker import Worker
from copyhunt.runners.worker.worker_pool import WorkerPool
from copyhunt.service.api.tokens import temporary_token
from copyhunt.service.projects.projects import local_project
from copyhunt.service.store.database import Database
from copyhunt.service.store.models import Project

SUITE = "smoke"
MEASURED = (0, 5, 7, 8, 10, 13)  # as nights would catch them; the hunts must find the others


def run_demo(
    url: str, database: Database, device: Device, sandbox: Sandboxing, progress: Progress
) -> list[int]:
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
        source = HttpSource(url, runner, device, project, (), sandbox)
        request = {"project": project, "suite": SUITE, "targets": [device.target.label]}
        for done, index in enumerate(MEASURED):
            progress("nights", done, len(MEASURED))
            sha, title = commits[index]
            progress(title, 0, 1)
            numbers.append(api.post("/runs", {**request, "revision": sha})["runs"][0]["id"])
            worker = Worker(source, device, is_sandboxed=sandbox == "on")
            if not WorkerPool([worker], "drained").work():
                raise KeyboardInterrupt
            progress(title, 1, 1)
            if (run := api.get(f"/runs/{numbers[-1]}"))["status"] != "done":
                raise RuntimeError(f"run {run['id']} is {run['status']}: {run['error']}")
        progress("nights", len(MEASURED), len(MEASURED))
    return numbers
