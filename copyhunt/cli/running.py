"""`runner`: works for a service."""

import logging
import os
import time
from contextlib import suppress
from typing import Annotated

import typer
from rich.logging import RichHandler

from copyhunt.cli.output import AsJson, Exit, err, fail, print_json, progress_bars
from copyhunt.cli.subjects import Arch, DeviceName
from copyhunt.errors import InputError
from copyhunt.runners.devices import choose_device
from copyhunt.runners.worker import ServiceAwayError, Worker, log

_POLL_SECONDS = 3


def runner(
    server: Annotated[str, typer.Option(metavar="URL", help="The service.")],
    once: Annotated[bool, typer.Option("--once", help="Stop after at most one job.")] = False,
    drain: Annotated[bool, typer.Option("--drain", help="Stop when no job is left.")] = False,
    project: Annotated[str | None, typer.Option(help="Take only this project's jobs.")] = None,
    device: DeviceName = None,
    arch: Arch = None,
    as_json: AsJson = False,
) -> None:
    """Claim jobs from a service and carry them out. Reads its token from COPYHUNT_TOKEN."""
    token = os.environ.get("COPYHUNT_TOKEN", "").strip()
    if not token or not (token.isascii() and token.isprintable()):
        raise InputError(
            "set it to a token from `copyhunt token create --scope runner`", "COPYHUNT_TOKEN"
        )
    log.addHandler(RichHandler(console=err, show_path=False, show_level=False))
    log.setLevel(logging.INFO)
    chosen, taken = choose_device(device, arch), []
    with progress_bars() as progress, suppress(KeyboardInterrupt):
        worker = Worker(server, token, chosen, project, progress)
        while True:
            try:
                lease = worker.work_once()
            except ServiceAwayError as error:
                if once or drain:
                    fail(str(error), Exit.NOT_CHECKED, as_json=as_json)
                log.warning("%s", error)
                lease = None
            taken += [lease.run_id] if lease else []
            if once or (drain and not lease):
                break
            time.sleep(0 if lease else _POLL_SECONDS)
    if as_json:
        print_json({"target": chosen.target.label, "runs": taken})
