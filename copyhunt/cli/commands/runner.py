"""`runner`: works for a service."""

import logging
from collections.abc import Sequence
from typing import Annotated

import typer
from rich.logging import RichHandler

from copyhunt.cli.options import Arch, NoSandbox, OnlyProject, Server, Tools
from copyhunt.cli.output import AsJson, err, print_json, printable, progress_bars
from copyhunt.model.job import Sandboxing
from copyhunt.runners.machine.devices import Device, choose_devices
from copyhunt.runners.progress import Progress
from copyhunt.runners.sandbox.bubblewrap import why_no_sandbox
from copyhunt.runners.sandbox.variables import passed_variables
from copyhunt.runners.worker.api import token_for
from copyhunt.runners.worker.http_source import HttpSource
from copyhunt.runners.worker.worker import Worker
from copyhunt.runners.worker.worker_pool import Until, WorkerPool
from copyhunt.runners.workspace.cache_limit import limit_bytes


def runner(
    server: Server,
    once: Annotated[bool, typer.Option("--once", help="Stop after at most one job.")] = False,
    drain: Annotated[bool, typer.Option("--drain", help="Stop when no job is left.")] = False,
    project: OnlyProject = None,
    device: Annotated[
        str | None,
        typer.Option(help="host, cuda:N, cuda:all or all. By default, the first GPU."),
    ] = None,
    arch: Arch = None,
    tools: Tools = None,
    no_sandbox: NoSandbox = False,
    as_json: AsJson = False,
) -> None:
    """Claim jobs from a service and carry them out. Reads its token from COPYHUNT_TOKEN."""
    token, devices = token_for(server, "runner"), choose_devices(device, arch)
    logger = logging.getLogger("copyhunt.runners")
    logger.addHandler(RichHandler(console=err, show_path=False, show_level=False))
    logger.setLevel(logging.INFO)
    sandbox = choose_sandbox(no_sandbox=no_sandbox)
    until: Until = "once" if once else "drained" if drain else "stopped"
    with progress_bars() as progress:
        workers = make_workers(server, token, devices, project, progress, tools, sandbox)
        pool = WorkerPool(workers, until)
        pool.work()
    if as_json:
        print_json({"target": devices[0].target.label, "runs": pool.run_ids})


def choose_sandbox(*, no_sandbox: bool) -> Sandboxing:
    if no_sandbox:
        return "off"
    passed_variables()  # a bad setting should stop the runner, not fail its jobs
    if problem := why_no_sandbox():
        err.print(printable(f"Only commits of watched branches will be taken, since {problem}."))
        return "missing"
    return "on"


def make_workers(
    server: str,
    token: str,
    devices: Sequence[Device],
    project: str | None,
    progress: Progress,
    tools: list[str] | None,
    sandbox: Sandboxing,
) -> list[Worker]:
    limit_bytes()  # a bad setting should stop the runner, not fail its jobs

    def worker_on(device: Device) -> Worker:
        prefix = f"{device.name} " if len(devices) > 1 else ""
        source = HttpSource(server, token, device, project, tools or (), sandbox)
        return Worker(
            source,
            device,
            lambda stage, *counts: progress(prefix + stage, *counts),
            is_sandboxed=sandbox == "on",
        )

    return [worker_on(device) for device in devices]
