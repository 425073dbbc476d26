"""`cases`: lists what `run` would check."""

import threading
from dataclasses import replace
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
    Cases,
    Checks,
    ConfigFile,
    DeviceName,
    FindLinks,
    OverlayFrom,
    OverlayPaths,
    Python,
    Repo,
    Requirement,
    Rev,
    RoundCount,
    Seed,
    Subject,
    Suite,
    TermsRev,
    given_config,
    given_release,
    options_from,
)
from copyhunt.cli.output import AsJson, err, out, print_json, printable, progress_bars
from copyhunt.config.suites import DEFAULT_SUITE, suite_named
from copyhunt.runners.checking.listing import list_cases
from copyhunt.runners.errors import BuildError, UnavailableError
from copyhunt.runners.workspace.workspace import Workspace
from copyhunt.support.errors import InputError
from copyhunt.wording import counted


def cases(
    repo: Repo = None,
    rev: Rev = None,
    subject: Subject = None,
    suite: Suite = DEFAULT_SUITE,
    globs: Cases = None,
    checks: Checks = None,
    device: DeviceName = None,
    arch: Arch = None,
    python: Python = None,
    seed: Seed = None,
    rounds: RoundCount = None,
    report_file: Annotated[Path | None, typer.Option("--report", hidden=True)] = None,
    config_file: ConfigFile = None,
    overlay: OverlayPaths = None,
    overlay_from: OverlayFrom = None,
    terms: TermsRev = None,
    requirement: Requirement = None,
    find_links: FindLinks = None,
    as_json: AsJson = False,
) -> None:
    """Print the cases that `run` would check with the same options, and run none."""
    from copyhunt.cli.local.runs import LocalRuns, check_cases

    suite_named(suite)
    release = given_release(requirement, find_links)
    found = replace(find_subject(repo, rev, subject, python), release=release)
    found = (runs := LocalRuns()).with_projects_config(found)
    given = given_config(config_file, found.built_in)
    files, base = given_overlay(found, overlay, overlay_from), given_terms(found, terms)
    options = options_from(globs, checks, rounds, found.python, given, files, base)
    job = replace(found.job(suite, options), seed=seed or 0, found_cases=runs.found_cases(found))
    config = config_of(job)
    chosen = device_for(config, device, arch)
    check_cases(job, config, chosen)
    try:
        with progress_bars() as progress:
            names, skipped = list_cases(Workspace(job, config, chosen, threading.Event()), progress)
    except (BuildError, UnavailableError) as error:
        raise InputError(f"the cases cannot be listed: {error}") from error
    if as_json:
        print_json({"cases": names, "skipped": skipped})
        return
    for name in names:
        out.print(printable(name))
    err.print(f"{counted(len(names), 'case')} in {suite}")
    for name, reason in skipped.items():
        err.print(printable(f"Skipped: {name} ({reason})"))
