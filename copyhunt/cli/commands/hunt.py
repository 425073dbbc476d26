"""`hunt`: finds the guilty commit or release on this machine."""

from typing import Annotated

import typer

from copyhunt.analysis.hunts import DEFAULT_BUDGET, MAX_BUDGET
from copyhunt.cli.local.subjects import find_subject, given_overlay
from copyhunt.cli.options import (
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
    given_config,
    given_releases,
    options_from,
)
from copyhunt.cli.output import AsJson, Exit, print_json
from copyhunt.config.suites import DEFAULT_SUITE, suite_named
from copyhunt.support.errors import InputError

_EXITS = {"culprit": Exit.FOUND, "range": Exit.FOUND, "no_change": Exit.CLEAN}


def hunt(
    good: Annotated[str, typer.Argument(help="A revision or version that is right and fast.")],
    bad: Annotated[str, typer.Argument(help="One that is not, later or on another branch.")],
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
    budget: Annotated[
        int, typer.Option(min=1, max=MAX_BUDGET, help="The most probes to run.")
    ] = DEFAULT_BUDGET,
    config_file: ConfigFile = None,
    overlay: OverlayPaths = None,
    overlay_from: OverlayFrom = None,
    package: Package = None,
    find_links: FindLinks = None,
    rev: PackageRev = None,
    fixed: Annotated[
        bool, typer.Option("--fixed", help="Find what fixed the older end. Either may come first.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Find the commits or releases that made BAD worse than GOOD.

    Run again, an interrupted hunt goes on.
    """
    from copyhunt.cli.local.hunts import LocalHunt
    from copyhunt.cli.local.runs import LocalRuns
    from copyhunt.cli.show_hunt import show_hunt
    from copyhunt.service.documents.alerts import HuntDocument
    from copyhunt.service.store.models import Hunt, numbered

    releases = given_releases(package, find_links, rev, good=good, bad=bad)
    if subject and not releases:
        problem = "a built-in subject has no commits to hunt through; add --package NAME"
        raise InputError(problem, "subject")
    suite_named(suite)
    found, runs = find_subject(repo, rev if releases else bad, subject, python), LocalRuns()
    config = given_config(config_file, found.built_in)
    files = given_overlay(found, overlay, overlay_from)
    options = options_from(cases, checks, rounds, found.python, config, files)
    local = LocalHunt(runs, suite, options, seed, budget, device, arch, seeks_fix=fixed)
    number = (
        local.through_releases(found, *releases) if releases else local.through_commits(found, good)
    )
    with runs.database.reading() as session:
        stored = numbered(session, Hunt, number)
        if as_json:
            print_json(HuntDocument.model_validate(stored).document())
        else:
            show_hunt(session, stored)
        raise typer.Exit(_EXITS.get(stored.status, Exit.NOT_CHECKED))
