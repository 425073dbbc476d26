"""`run`, `compare` and `repro`: checks on this machine."""

import threading
from dataclasses import replace
from glob import escape
from pathlib import Path
from typing import Annotated, Any

import typer

from copyhunt.cli.commands.serve import DEFAULT_PORT, LOOPBACK
from copyhunt.cli.commands.submit import JunitFile, MarkdownFile, check_files, write_files
from copyhunt.cli.local.subjects import (
    base_for,
    config_of,
    device_for,
    find_subject,
    interpreter_of,
)
from copyhunt.cli.options import (
    Accept,
    Arch,
    Cases,
    Checks,
    ConfigFile,
    DeviceName,
    FindLinks,
    Package,
    PackageRev,
    Python,
    Repo,
    Requirement,
    Rev,
    RoundCount,
    Seed,
    Subject,
    Suite,
    given_config,
    given_release,
    given_releases,
    options_from,
)
from copyhunt.cli.output import (
    AsJson,
    check_writable,
    err,
    exit_for,
    print_json,
    progress_bars,
)
from copyhunt.cli.show import show_comparison, show_report
from copyhunt.config.suites import DEFAULT_SUITE, suite_named
from copyhunt.model.case import Case
from copyhunt.packages.releases import versions_between
from copyhunt.runners.checking.repro import decode_case
from copyhunt.runners.checking.repro_script import script_for
from copyhunt.runners.checking.selection import own_operators
from copyhunt.runners.operators.base import Operator
from copyhunt.runners.operators.copy.operator import COPY
from copyhunt.runners.run_jobs import run_jobs
from copyhunt.runners.worker.spool import write_report_file
from copyhunt.runners.workspace.built_in import built_in_config
from copyhunt.runners.workspace.workspace import Workspace
from copyhunt.support.errors import InputError
from copyhunt.support.whole_files import write_whole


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
    requirement: Requirement = None,
    find_links: FindLinks = None,
    as_json: AsJson = False,
) -> None:
    """Check and time one revision, and store the result."""
    from copyhunt.cli.local.runs import LocalRuns
    from copyhunt.cli.local.source import UnstoredError
    from copyhunt.service.documents.runs import run_document
    from copyhunt.service.results.reports import load_report
    from copyhunt.service.store.models import Run

    suite_named(suite)
    check_writable(report_file, "report")
    release = given_release(requirement, find_links)
    found, runs = replace(find_subject(repo, rev, subject, python), release=release), LocalRuns()
    config = given_config(config_file, found.built_in)
    options = options_from(cases, checks, rounds, found.python, config)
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
            show_report(report, f"run {number}: {found.title}, {suite}")
        raise typer.Exit(exit_for(stored.outcome or ""))


def compare(
    base: Annotated[str, typer.Argument(help="A revision, or a version of a package or subject.")],
    head: Annotated[str, typer.Argument(help="The same.")],
    repo: Repo = None,
    subject: Subject = None,
    suite: Suite = DEFAULT_SUITE,
    cases: Cases = None,
    checks: Checks = None,
    device: DeviceName = None,
    arch: Arch = None,
    python: Python = None,
    seed: Seed = None,
    rounds: RoundCount = None,
    merge_base: Annotated[
        bool, typer.Option("--merge-base", help="Run the merge base of the two in place of BASE.")
    ] = False,
    markdown_file: MarkdownFile = None,
    junit_file: JunitFile = None,
    config_file: ConfigFile = None,
    accept: Accept = None,
    package: Package = None,
    find_links: FindLinks = None,
    rev: PackageRev = None,
    as_json: AsJson = False,
) -> None:
    """Run two revisions, or two releases of a package, and compare them.

    With --subject and no --package, compare two versions' stored runs.
    """
    from copyhunt.cli.local.runs import LocalRuns
    from copyhunt.service.documents.comparisons import comparison_document
    from copyhunt.service.projects.projects import built_in_name, project_named
    from copyhunt.service.results.comparisons import compare_revisions, compare_runs
    from copyhunt.service.results.run_choice import Side
    from copyhunt.service.settings import read_settings
    from copyhunt.service.store.models import Run

    suite_named(suite)
    check_files(markdown_file, junit_file)
    runs, numbers, config = LocalRuns(), [], given_config(config_file, subject)
    releases = given_releases(package, find_links, rev, base=base, head=head)
    stored = None if releases else subject
    if releases and merge_base:
        raise InputError("applies to revisions, and not with --package", "merge-base")
    if stored and (repo or cases or checks or python or seed is not None or rounds is not None):
        raise InputError(
            "stored runs are compared, so only --suite, --device and --arch apply", "subject"
        )
    if releases:
        own = runs.with_projects_config(find_subject(repo, rev, subject, python))
        options = options_from(cases, checks, rounds, own.python, config)
        ends = dict(zip(("base", "head"), releases, strict=True))
        versions_between(interpreter_of(own.job(suite, options)), ends)  # refuses an unknown one
        found = [replace(own, release=release) for release in releases]
        numbers = runs.run(found, suite, options, seed, device, arch, accept or ())
    elif not stored:
        found = [find_subject(repo, revision, None, python) for revision in (base, head)]
        found[0] = base_for(found[0], found[1], use_merge_base=merge_base)
        options = options_from(cases, checks, rounds, found[0].python, config)
        numbers = runs.run(found, suite, options, seed, device, arch, accept or ())

    with runs.database.reading() as session:
        if stored:
            target = device_for(built_in_config(stored), device, arch).target.label
            project = project_named(session, built_in_name(stored))
            comparison = compare_revisions(
                session, Side(project, base), Side(project, head, target), suite, accept or ()
            )
        else:
            comparison = compare_runs(
                session.get_one(Run, numbers[0]), session.get_one(Run, numbers[1])
            )
        result, document = comparison.result, comparison_document(comparison).document()
        dashboard = read_settings().public_url or f"http://{LOOPBACK}:{DEFAULT_PORT}"
        write_files([document], dashboard, markdown_file, junit_file)
        if as_json:
            print_json(document)
        else:
            titles = [
                side.short_name if side.release else f"{side.short_name} {side.revision.title}"
                for side in (comparison.base, comparison.head)
            ]
            show_comparison(result, *titles)
    raise typer.Exit(exit_for(result.verdict))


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
    requirement: Requirement = None,
    find_links: FindLinks = None,
    as_json: AsJson = False,
) -> None:
    """Run one finding's smallest case through every check. Nothing is stored."""
    decoded, release = decode_case(case), given_release(requirement, find_links)
    found = replace(find_subject(repo, rev, subject, python), release=release)
    options = options_from(
        [escape(decoded.name)], None, 0, found.python, given_config(config_file, subject)
    )
    job = replace(found.job(DEFAULT_SUITE, options), found_cases=(decoded,))
    config = config_of(job)
    chosen = device_for(config, device, arch)
    operators: list[Operator[Any]] = [COPY, *own_operators(job, config, on_gpu=chosen.is_gpu)]
    operator = next((each for each in operators if each.accepts(decoded)), None)
    if operator is None:
        raise InputError(
            f"{decoded.operator!r} is not an operator of the revision, or not with this case",
            "case",
        )
    operator.check_size(decoded)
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
