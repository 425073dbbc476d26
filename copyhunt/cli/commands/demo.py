"""`demo`: the whole job, on a repository that it builds."""

import threading
from contextlib import suppress
from typing import Annotated

import typer

from copyhunt.cli.commands.runner import choose_sandbox
from copyhunt.cli.commands.serve import DEFAULT_PORT, LOOPBACK, make_server, signing_in
from copyhunt.cli.options import DeviceName
from copyhunt.cli.output import AsJson, err, out, print_json, progress_bars
from copyhunt.cli.show import show_explanations, show_table
from copyhunt.runners.machine.devices import choose_device
from copyhunt.support.errors import InputError


def demo(
    serve: Annotated[bool, typer.Option(help="Keep serving the dashboard afterwards.")] = True,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="By default 8000, or a free one.")
    ] = None,
    device: DeviceName = None,
    as_json: AsJson = False,
) -> None:
    """Measure some commits of a small kernel library, and let hunts find the guilty ones."""
    from copyhunt.demo.results import alert_rows, demo_document, explanations
    from copyhunt.demo.tour import run_demo

    chosen, sandbox = choose_device(device), choose_sandbox(no_sandbox=False)
    try:
        server, database = make_server(LOOPBACK, DEFAULT_PORT if port is None else port)
    except InputError as error:
        if port is not None or error.field != "port":
            raise
        server, database = make_server(LOOPBACK, 0)

    with signing_in(server, database) as link, server.in_background():
        err.print(f"Running on {chosen.target.label}. Watch at {link}", style="bold")
        with progress_bars() as progress:
            numbers = run_demo(server.url, database, chosen, sandbox, progress)
        with database.reading() as session:
            if as_json:
                print_json(demo_document(session, numbers))
            else:
                show_table(("Alert", "Culprit", "Now"), list(alert_rows(session, numbers)))
                show_explanations(explanations(session, numbers))
        if serve:
            with suppress(KeyboardInterrupt):
                say = (err if as_json else out).print
                say(f"The dashboard is at {link} (Ctrl-C stops it)", style="bold")
                threading.Event().wait()
