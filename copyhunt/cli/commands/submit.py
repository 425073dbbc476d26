"""`submit`: sends a revision to the service, and may wait for its verdict."""

import time
from typing import Annotated
from uuid import uuid4

import typer

from copyhunt.analysis.reports import worst_verdict
from copyhunt.cli.gate import JunitFile, MarkdownFile, check_files, write_files
from copyhunt.cli.options import Accept, Server, Suite, Waive
from copyhunt.cli.output import AsJson, answer, err, exit_for, out, print_json, printable
from copyhunt.config.suites import DEFAULT_SUITE
from copyhunt.output.gate_files import markdown
from copyhunt.output.report_document import Document, no_comparison
from copyhunt.runners.worker.api import Api, token_for
from copyhunt.support.errors import InputError
from copyhunt.wording import stage_words

_POLL_SECONDS = 1


def submit(
    revision: Annotated[
        str, typer.Argument(help="A hash, branch or tag that the service can fetch.")
    ],
    server: Server,
    project: Annotated[str, typer.Option(help="Its project.")],
    suite: Suite = DEFAULT_SUITE,
    targets: Annotated[
        list[str] | None, typer.Option("--target", help="By default, all that have been seen.")
    ] = None,
    base: Annotated[
        str | None, typer.Option(help="Take the merge base with this, not the main branch.")
    ] = None,
    priority: Annotated[int, typer.Option(min=-100, max=100, help="Higher goes first.")] = 0,
    wait: Annotated[
        bool, typer.Option("--wait", help="Follow it, and exit with its verdict.")
    ] = False,
    timeout: Annotated[float, typer.Option(min=0, help="Seconds to wait at most.")] = 3600,
    markdown_file: MarkdownFile = None,
    junit_file: JunitFile = None,
    accept: Accept = None,
    waive: Waive = None,
    as_json: AsJson = False,
) -> None:
    """Send a revision to the service. Reads its token from COPYHUNT_TOKEN."""
    if (markdown_file or junit_file) and not wait:
        raise InputError("--markdown and --junit need --wait")
    check_files(markdown_file, junit_file)
    api = Api(server, token_for(server, "submit"))
    request = {"project": project, "revision": revision, "suite": suite, "targets": targets}
    gate = {"base": base, "compare": wait, "accept": accept or [], "waive": waive or []}
    body = {**request, **gate, "priority": priority}
    runs = api.post("/runs", body, headers={"Idempotency-Key": str(uuid4())})["runs"]
    for run in runs:
        (err if wait or as_json else out).print(
            printable(f"{api.server}/runs/{run['id']} {run['stuck'] or ''}")
        )
    if not wait:
        if as_json:
            print_json({"runs": runs})
        return
    deadline = time.monotonic() + timeout
    comparisons = [_follow(api, run, deadline) for run in runs]
    write_files(comparisons, api.server, markdown_file, junit_file)
    verdict = worst_verdict(comparison["verdict"] for comparison in comparisons)
    answer(
        {"verdict": verdict, "runs": runs, "comparisons": comparisons},
        markdown(comparisons, api.server),
        as_json=as_json,
    )
    raise typer.Exit(exit_for(verdict))


def _follow(api: Api, run: Document, deadline: float) -> Document:
    told = None
    while (answer := api.get(f"/runs/{run['id']}/verdict"))["verdict"] == "waiting":
        current = answer["run"]
        stage = (answer["stage"] or {}).get("name", current["status"])
        state = current["stuck"] or stage_words(stage)
        if (state := f"run {current['id']}: {state}") != told:
            err.print(printable(told := state))
        if time.monotonic() > deadline:
            return no_comparison(run, f"the wait ended at {state}")
        time.sleep(_POLL_SECONDS)
    comparison: Document = answer
    return comparison
