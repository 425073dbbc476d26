"""`compare`: runs two revisions or releases on this machine, and says whether the head is worse."""

from dataclasses import replace
from typing import Annotated

import typer

from copyhunt.cli.commands.serve import DEFAULT_PORT, LOOPBACK
from copyhunt.cli.gate import JunitFile, MarkdownFile, check_files, write_files
from copyhunt.cli.local.subjects import (
    base_for,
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
    RoundCount,
    Seed,
    Subject,
    Suite,
    given_config,
    given_releases,
    options_from,
)
from copyhunt.cli.output import (
    AsJson,
    exit_for,
    print_json,
)
from copyhunt.cli.show import show_comparison
from copyhunt.config.suites import DEFAULT_SUITE, suite_named
from copyhunt.packages.releases import versions_between
from copyhunt.runners.workspace.built_in import built_in_config
from copyhunt.support.errors import InputError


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
