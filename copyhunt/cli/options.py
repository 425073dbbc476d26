"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from copyhunt.config.file import parse_config
from copyhunt.config.suites import CHECKS, SUITES
from copyhunt.model.job import GivenConfig, Options, Overlay
from copyhunt.model.release import PackageRelease
from copyhunt.packages.releases import release_named
from copyhunt.runners.workspace.built_in import BUILT_IN
from copyhunt.runners.workspace.declared_modules import read_with_modules
from copyhunt.support.errors import InputError
from copyhunt.support.plain import suggestion

Repo = Annotated[
    str | None, typer.Option(metavar="DIR", help="A git repository. By default, this one.")
]
Rev = Annotated[
    str | None, typer.Option(help="A hash, branch or tag. By default, the working tree.")
]
Subject = Annotated[
    str | None, typer.Option(metavar="NAME", help=f"A built-in subject: {', '.join(BUILT_IN)}.")
]
DeviceName = Annotated[
    str | None, typer.Option("--device", help="host or cuda:N. By default, the first GPU, if any.")
]
Arch = Annotated[str | None, typer.Option(help="Run an older GPU's code as PTX, such as sm_70.")]
Python = Annotated[str | None, typer.Option(help="The interpreter that loads the subject.")]
Suite = Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(SUITES)}.")]
Cases = Annotated[
    list[str] | None,
    typer.Option("--case", metavar="GLOB", help="Only these cases. May be repeated."),
]
Checks = Annotated[
    list[str] | None,
    typer.Option(
        "--check", metavar="NAME", help=f"Only these of {', '.join(CHECKS)}. May be repeated."
    ),
]
Seed = Annotated[
    int | None, typer.Option(min=0, max=2**63 - 1, help="For values and random cases.")
]
RoundCount = Annotated[
    int | None,
    typer.Option(min=0, max=1000, help="A fixed number of timing processes. 0 skips timing."),
]
ConfigFile = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="A copyhunt.toml to use for every revision."),
]
Package = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The two arguments are versions of this Python package."),
]
Requirement = Annotated[
    str | None,
    typer.Option("--package", metavar="NAME==VERSION", help="Run with this release of a package."),
]
PackageRev = Annotated[
    str | None,
    typer.Option("--rev", help="With --package, the revision. By default, the working tree."),
]
FindLinks = Annotated[
    Path | None, typer.Option(metavar="DIR", help="With --package, a folder of wheels for pip.")
]
Accept = Annotated[
    list[str] | None,
    typer.Option(metavar="GLOB", help="Accept a gap in these cases or checks. May be repeated."),
]
Waive = Annotated[
    list[str] | None,
    typer.Option(
        metavar="GLOB",
        help="Let a slowdown or changed values in these cases pass. Repeatable.",
    ),
]
OverlayPaths = Annotated[
    list[Path] | None,
    typer.Option(
        "--overlay",
        metavar="PATH",
        help="Put this file or folder of the working tree into every revision. May be repeated.",
    ),
]
OverlayFrom = Annotated[
    str | None, typer.Option(metavar="REV", help="Take --overlay from here, not the working tree.")
]
TermsRev = Annotated[
    str | None,
    typer.Option("--terms", metavar="REV", help="Judge it as a comparison with this base would."),
]
NoSandbox = Annotated[
    bool, typer.Option("--no-sandbox", help="Run every commit's code as this user, unconfined.")
]
Server = Annotated[str, typer.Option(metavar="URL", envvar="COPYHUNT_SERVER", help="The service.")]
OnlyProject = Annotated[
    str | None, typer.Option("--project", help="Take only this project's jobs.")
]
Tools = Annotated[
    list[str] | None,
    typer.Option(
        "--tool", metavar="NAME", help="A tool that this host has, for projects that require it."
    ),
]


def given_config(path: Path | None, subject: str | None) -> GivenConfig | None:
    if path is None:
        return None
    if subject:
        raise InputError("a built-in subject has no copyhunt.toml", "config")
    try:
        parse_config(text := read_with_modules(path))
    except InputError as error:
        raise InputError(str(error), "config") from None
    return GivenConfig(str(path.absolute()), text)


def given_releases(
    package: str | None, find_links: Path | None, rev: str | None = None, /, **versions: str
) -> list[PackageRelease]:
    """Empty without a package. Each version's keyword names it in an error."""
    if package is None:
        if find_links or rev:
            raise InputError("applies only with --package", "rev" if rev else "find-links")
        return []
    if find_links and not find_links.is_dir():
        raise InputError(f"{find_links} is not a folder", "find-links")
    folder = str(find_links.resolve()) if find_links else None
    return [release_named(package, version, folder, name) for name, version in versions.items()]


def given_release(requirement: str | None, find_links: Path | None) -> PackageRelease | None:
    package, _, version = (None, "", "") if requirement is None else requirement.partition("==")
    if package is not None and not version:
        raise InputError("write it as NAME==VERSION", "package")
    return next(iter(given_releases(package, find_links, package=version)), None)


def options_from(
    cases: list[str] | None,
    checks: list[str] | None,
    rounds: int | None,
    python: str | None,
    config: GivenConfig | None,
    overlay: Overlay | None = None,
    terms: str | None = None,
) -> Options:
    for name in checks or ():
        if name not in CHECKS:
            raise InputError(f"{name!r} is not a check; {suggestion(name, CHECKS)}", "check")
    return Options(
        tuple(cases or ()), rounds, python, tuple(checks or ()), config, terms, overlay=overlay
    )
