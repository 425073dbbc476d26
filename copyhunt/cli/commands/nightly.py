"""`nightly`: the one line that a GPU host's crontab needs."""

import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from math import inf
from typing import Annotated

import typer

from copyhunt.analysis.environments import OutsideCause
from copyhunt.cli.commands.runner import choose_sandbox, make_workers
from copyhunt.cli.commands.serve import own_service
from copyhunt.cli.night_locks import night_lock, turn_at_the_store
from copyhunt.cli.options import Arch, NoSandbox, OnlyProject, Suite, Tools
from copyhunt.cli.output import AsJson, Exit, answer, err, print_json
from copyhunt.cli.schedules import crontab_line, systemd_units
from copyhunt.config.suites import suite_named
from copyhunt.output.outside_cause import outside_cause_lines
from copyhunt.output.report_document import Document
from copyhunt.runners.machine.devices import HOST_DEVICE, GpuError, MissingGpuError, choose_devices
from copyhunt.runners.progress import no_progress
from copyhunt.runners.worker.api import (
    PATIENCE_SECONDS,
    Api,
    ServiceAwayError,
    retry_while_away,
    token_for,
)
from copyhunt.runners.worker.worker_pool import WorkerPool
from copyhunt.support.errors import InputError, MachineError
from copyhunt.support.plain import from_plain, to_plain
from copyhunt.wording import words

_UNCHECKED = ("not_checked", "missed_night")


def nightly(
    server: Annotated[
        str | None,
        typer.Option(
            metavar="URL", envvar="COPYHUNT_SERVER", help="By default, this host's own store."
        ),
    ] = None,
    project: OnlyProject = None,
    suite: Suite = "nightly",
    device: Annotated[str, typer.Option(help="host, cuda:N, cuda:all or all.")] = "all",
    arch: Arch = None,
    tools: Tools = None,
    no_sandbox: NoSandbox = False,
    hours: Annotated[float, typer.Option(min=0, max=1000, help="Stop after this long.")] = 6,
    every: Annotated[
        float, typer.Option(min=0.0001, max=8000, help="Hours until the next night is expected.")
    ] = 24,
    crontab: Annotated[
        bool, typer.Option("--print-crontab", help="Print its crontab line.")
    ] = False,
    systemd: Annotated[
        bool, typer.Option("--print-systemd", help="Print a service and timer.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run the watched branches' tips and the hunts they start, then print a digest."""
    suite_named(suite)
    if crontab or systemd:
        text = crontab_line() if crontab else systemd_units()
        if as_json:
            print_json({"text": text})
        else:
            print(text)
        return
    deadline = time.monotonic() + hours * 3600
    one_device = None if device in ("all", "cuda:all") else device
    host = "/".join(filter(None, (platform.node(), project, arch, one_device)))
    try:
        devices = choose_devices(device, arch)
    except (GpuError, MissingGpuError) as error:
        _tell_of_lost_gpu(server, deadline, host, error)
        raise
    sandbox = choose_sandbox(no_sandbox=no_sandbox)
    targets = to_plain([each.target for each in devices])
    with night_lock(host) as is_free:
        if not is_free:
            err.print("Another `copyhunt nightly` is still at work here.")
            if as_json:
                print_json({"runs": [], "alerts": [], "overlapped": True})
            return
        with _service(server, deadline) as (url, token):
            api = Api(url, token)
            request = {"host": host, "targets": targets, "project": project, "suite": suite}
            start = partial(api.post, "/nights/start", {**request, "next_in_hours": every})
            queued = retry_while_away(start, min(PATIENCE_SECONDS, hours * 3600))["runs"]
            if HOST_DEVICE not in devices and any(r["requested_target"] == "host" for r in queued):
                devices.append(HOST_DEVICE)  # for a subject that takes NumPy arrays alone
            workers = make_workers(url, token, devices, project, no_progress, tools, sandbox)
            pool = WorkerPool(workers, "drained", patience=inf if server else None)
            is_done = hours > 0 and pool.work(deadline - time.monotonic())
            digest = retry_while_away(partial(api.post, "/nights/end", {"host": host}))
            digest["finished"] = is_done
    reused = {run["id"] for run in queued if run["status"] == "done"}
    answer(digest, "\n".join(digest_lines(digest, reused)), as_json=as_json)
    raise typer.Exit(_exit_for(digest))


def _tell_of_lost_gpu(server: str | None, deadline: float, host: str, error: Exception) -> None:
    # A GPU that is merely absent may be a typing mistake. The service knows whether it was there.
    gpu_error = str(error)[:500] if isinstance(error, GpuError) else None
    try:
        with _service(server, deadline) as (url, token):
            request: Document = {"host": host, "targets": [], "gpu_error": gpu_error}
            Api(url, token).post("/nights/start", request)
    except (InputError, ServiceAwayError, MachineError) as trouble:
        err.print(f"No alert could be raised: {trouble}")


@contextmanager
def _service(server: str | None, deadline: float) -> Iterator[tuple[str, str]]:
    if server:
        yield server, token_for(server, "runner")
    else:
        with turn_at_the_store(deadline), own_service("nightly") as address:
            yield address


def digest_lines(digest: Document, reused: set[int]) -> Iterator[str]:
    for run in digest["runs"]:
        where = f"{run['project']} {run['revision'][:10]} on {run['requested_target']}"
        if run["id"] in reused:  # it says nothing of what was installed since
            where += f" (not run again, since run {run['id']} is recent)"
        yield f"{words(run['outcome'] or run['status'])}: {where}"
    for alert in digest["alerts"]:
        blamed = ", ".join(commit[:10] for commit in alert["culprits"])
        state = "NEW" if alert["new"] else alert["state"]
        line = f"{state} alert {alert['id']}: {alert['title']}"
        yield f"{line} (from {blamed})" if blamed else line
        if cause := alert["environment"]:
            yield from (
                f"  {each}" for each in outside_cause_lines(from_plain(OutsideCause, cause))
            )
    if not digest["finished"]:
        yield "Stopped early; the jobs that are left wait for the next runner."


def _exit_for(digest: Document) -> Exit:
    if any(alert["kind"] not in _UNCHECKED for alert in digest["alerts"]):
        return Exit.FOUND
    is_unchecked = any(alert["kind"] == "not_checked" for alert in digest["alerts"])
    return Exit.NOT_CHECKED if is_unchecked or not digest["finished"] else Exit.CLEAN
