"""`repro`: runs one finding's smallest case again."""

import threading
from dataclasses import replace
from glob import escape
from pathlib import Path
from typing import Annotated

import typer

from copyhunt.cli.local.subjects import (
    config_of,
    device_for,
    find_subject,
    given_overlay,
    given_terms,
)
from copyhunt.cli.options import (
    Arch,
    ConfigFile,
    DeviceName,
    FindLinks,
    OverlayFrom,
    OverlayPaths,
    Python,
    Repo,
    Requirement,
    Rev,
    Subject,
    TermsRev,
    given_config,
    given_release,
    options_from,
)
from copyhunt.cli.output import AsJson, check_writable, err, exit_for, print_json, progress_bars
from copyhunt.cli.show import show_report
from copyhunt.config.suites import DEFAULT_SUITE
from copyhunt.model.case import Case
from copyhunt.runners.checking.repro import decode_case
from copyhunt.runners.checking.repro_script import script_for
from copyhunt.runners.operators.parts import check_fits
from copyhunt.runners.run_jobs import run_jobs
from copyhunt.runners.workspace.operators import operators_of
from copyhunt.runners.workspace.workspace import Workspace
from copyhunt.support.errors import InputError
from copyhunt.support.whole_files import write_whole


def repro(
    case: Annotated[str, typer.Argument(help="The encoded case, from a finding's command.")],
    repo: Repo = None,
    rev: Rev = None,
    subject: Subject = None,
    device: DeviceName = None,
    arch: Arch = None,
    python: Python = None,
    script: Annotated[
        Path | None, typer.Option(help="Write a stand-alone script here instead.")
    ] = None,
    config_file: ConfigFile = None,
    overlay: OverlayPaths = None,
    overlay_from: OverlayFrom = None,
    terms: TermsRev = None,
    requirement: Requirement = None,
    find_links: FindLinks = None,
    as_json: AsJson = False,
) -> None:
    """Run one finding's smallest case through every check. Nothing is stored."""
    decoded, release = decode_case(case), given_release(requirement, find_links)
    found = replace(find_subject(repo, rev, subject, python), release=release)
    options = options_from(
        [escape(decoded.name)],
        None,
        0,
        found.python,
        given_config(config_file, subject),
        given_overlay(found, overlay, overlay_from),
        given_terms(found, terms),
    )
    job = replace(found.job(DEFAULT_SUITE, options), found_cases=(decoded,))
    config = config_of(job)
    chosen = device_for(config, device, arch)
    operators = operators_of(job, config, on_gpu=chosen.is_gpu)
    operator = next((each for each in operators if each.accepts(decoded)), None)
    if operator is None:
        raise InputError(
            f"{decoded.operator!r} is not an operator of the revision, or not with this case",
            "case",
        )
    check_fits(operator, decoded)
    if script:
        workspace = Workspace(job, config, chosen, threading.Event(), operator=operator)
        _write_script(script, workspace, decoded)
        if as_json:
            print_json({"script": str(script)})
        return

    with progress_bars() as progress:
        [report] = run_jobs([job], chosen, progress)
    if as_json:
        from copyhunt.service.documents.runs import ReportDocument

        document = ReportDocument.model_validate(report).document()
        print_json({"revision": job.revision, "target": chosen.target.label, **document})
    else:
        show_report(report, found.title)
    raise typer.Exit(exit_for(report.outcome))


def _write_script(path: Path, workspace: Workspace, case: Case) -> None:
    if path.exists():  # said before the build, which may take minutes
        raise InputError(f"cannot create {path}: File exists", "script")
    check_writable(path, "script")
    with progress_bars() as progress:
        text = script_for(workspace, case, progress)
    write_whole(path, text)
    err.print(f"Wrote {path}")
