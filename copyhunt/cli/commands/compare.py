"""`compare`: runs two revisions or releases on this machine, and says whether the head is worse."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from copyhunt.cli.commands.serve import DEFAULT_PORT, LOOPBACK
from copyhunt.cli.gate import JunitFile, MarkdownFile, check_files, write_files
from copyhunt.cli.local.subjects import base_for, find_subject, given_overlay
from copyhunt.cli.options import (
    Accept,
    Arch,
    Cases,
    Checks,
    ConfigFile,
    DeviceName,
    FindLinks,
    OverlayFrom,
    OverlayPaths,
    Package,
    PackageRev,
    Python,
    Repo,
    RoundCount,
    Seed,
    Subject,
    Suite,
    Waive,
    given_config,
    given_releases,
    options_from,
)
from copyhunt.cli.output import AsJson, exit_for, print_json
from copyhunt.cli.show import show_comparison
from copyhunt.config.suites import DEFAULT_SUITE, suite_named
from copyhunt.support.errors import InputError

if TYPE_CHECKING:
    from copyhunt.service.results.comparisons import RunComparison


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
    overlay: OverlayPaths = None,
    overlay_from: OverlayFrom = None,
    accept: Accept = None,
    waive: Waive = None,
    package: Package = None,
    find_links: FindLinks = None,
    rev: PackageRev = None,
    as_json: AsJson = False,
) -> None:
    """Run two revisions, or two releases of a package, and compare them.

    With --subject and no --package, compare two versions' stored runs.
    """
    from copyhunt.cli.local.comparisons import LocalComparison
    from copyhunt.cli.local.runs import LocalRuns

    suite_named(suite)
    check_files(markdown_file, junit_file)
    local = LocalComparison(
        LocalRuns(), suite, seed, device, arch, tuple(accept or ()), tuple(waive or ())
    )
    config = given_config(config_file, subject)
    if releases := given_releases(package, find_links, rev, base=base, head=head):
        if merge_base:
            raise InputError("applies to revisions, and not with --package", "merge-base")
        own = find_subject(repo, rev, subject, python)
        files = given_overlay(own, overlay, overlay_from)
        options = options_from(cases, checks, rounds, own.python, config, files)
        comparing = local.of_releases(own, releases, options)
    elif subject:
        if any((repo, cases, checks, python, overlay, waive)) or (seed, rounds) != (None, None):
            problem = "stored runs are compared, so only --suite, --device and --arch apply"
            raise InputError(problem, "subject")
        comparing = local.of_stored_runs(subject, base, head)
    else:
        older, newer = (find_subject(repo, revision, None, python) for revision in (base, head))
        older = base_for(older, newer, use_merge_base=merge_base)
        files = given_overlay(newer, overlay, overlay_from)
        options = options_from(cases, checks, rounds, older.python, config, files)
        comparing = local.of_subjects([older, newer], options)
    with comparing as comparison:
        _tell(comparison, markdown_file, junit_file, as_json=as_json)
    raise typer.Exit(exit_for(comparison.result.verdict))


def _tell(
    comparison: "RunComparison",
    markdown_file: Path | None,
    junit_file: Path | None,
    *,
    as_json: bool,
) -> None:
    from copyhunt.service.documents.comparisons import comparison_document
    from copyhunt.service.settings import read_settings

    document = comparison_document(comparison).document()
    dashboard = read_settings().public_url or f"http://{LOOPBACK}:{DEFAULT_PORT}"
    write_files([document], dashboard, markdown_file, junit_file)
    if as_json:
        print_json(document)
        return
    titles = [
        side.short_name if side.release else f"{side.short_name} {side.revision.title}"
        for side in (comparison.base, comparison.head)
    ]
    show_comparison(comparison.result, *titles)
