"""`run`: checks and times one revision on this machine."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from copyhunt.cli.local.subjects import find_subject, given_overlay, given_terms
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
from copyhunt.cli.output import AsJson, check_writable, exit_for, print_json
from copyhunt.cli.show import show_report
from copyhunt.config.suites import DEFAULT_SUITE, suite_named
from copyhunt.runners.worker.spool import write_report_file


def run(
    repo: Repo = None,
    rev: Rev = None,
    subject: Subject = None,
    suite: Suite = DEFAULT_SUITE,
    cases: Cases = None,
    checks: Checks = None,
    device: DeviceName = None,
    arch: Arch = None,
    python: Python = None,
    seed: Seed = None,
    rounds: RoundCount = None,
    report_file: Annotated[
        Path | None, typer.Option("--report", help="Also write the report here, for `upload`.")
    ] = None,
    config_file: ConfigFile = None,
    overlay: OverlayPaths = None,
    overlay_from: OverlayFrom = None,
    terms: TermsRev = None,
    requirement: Requirement = None,
    find_links: FindLinks = None,
    as_json: AsJson = False,
) -> None:
    """Check and time one revision, and store the result."""
    from copyhunt.cli.local.runs import LocalRuns
    from copyhunt.cli.local.source import UnstoredError
    from copyhunt.service.documents.runs import run_document
    from copyhunt.service.results.footprints import suppressed_findings
    from copyhunt.service.results.reports import load_report
    from copyhunt.service.store.models import Run

    suite_named(suite)
    check_writable(report_file, "report")
    release = given_release(requirement, find_links)
    found, runs = replace(find_subject(repo, rev, subject, python), release=release), LocalRuns()
    config = given_config(config_file, found.built_in)
    files, base = given_overlay(found, overlay, overlay_from), given_terms(found, terms)
    options = options_from(cases, checks, rounds, found.python, config, files, base)
    try:
        [number] = runs.run([found], suite, options, seed, device, arch)
    except UnstoredError as error:
        if not as_json:
            show_report(error.reports[0], f"{found.title}, {suite}")
        if report_file:
            write_report_file(report_file, error.reports[0], partial=options.is_partial)
        raise
    with runs.database.reading() as session:
        stored = session.get_one(Run, number)
        report = load_report(stored)
        if report and report_file:
            write_report_file(report_file, report, partial=stored.is_partial)
        if as_json:
            print_json(run_document(session, stored).document())
        elif report:
            suppressed = suppressed_findings(session, stored.revision.project_id, report)
            show_report(report, f"run {number}: {found.title}, {suite}", suppressed)
        raise typer.Exit(exit_for(stored.outcome or ""))
