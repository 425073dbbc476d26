"""Asks pip which releases of a package there are."""

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from copyhunt.home import cache_folder, variables_without_secrets
from copyhunt.model.release import PACKAGE_NAME, PackageRelease
from copyhunt.packages.venvs import MAKE_VENV, activate, ask, error_line, pip
from copyhunt.support.errors import InputError
from copyhunt.wording import listed

_NEWEST_NAMED = 5


def release_named(package: str, version: str, find_links: str | None, field: str) -> PackageRelease:
    """From what a user gave. `field` names the version in an error."""
    if not PACKAGE_NAME.fullmatch(package):
        raise InputError(f"{package[:80]!r} is not the name of a package", "package")
    if find_links is not None and not (find_links.isprintable() and find_links.startswith("/")):
        raise InputError("must be the whole path of a folder", "find_links")
    try:
        return PackageRelease(canonicalize_name(package), str(Version(version)), find_links)
    except ValueError:
        raise InputError(f"{version[:80]!r} is not a version, such as 1.2.0", field) from None


def versions_between(python: str, ends: Mapping[str, PackageRelease]) -> list[str]:
    """From the older of two releases to the newer, of those that pip offers to the interpreter.

    Pre-releases are left out, unless an end is one. The keys name the ends in an error.
    """
    env, package = variables_without_secrets(), next(iter(ends.values()))
    with tempfile.TemporaryDirectory(dir=cache_folder()) as folder:
        venv = Path(folder)  # the user's own environment may have no pip
        if (made := ask([python, MAKE_VENV, folder], env)).returncode:
            raise InputError(f"{python} cannot make a virtual environment: {error_line(made)}")
        activate(env, venv)
        offered = _offered(venv, env, package)
        for field, release in ends.items():
            if Version(release.version) not in offered:
                _check_unlisted(venv, env, release, field, offered)
    first, last = sorted(Version(release.version) for release in ends.values())
    allows_previews = first.is_prerelease or last.is_prerelease
    # Each step is one release, in the build of the ends: +cu126 must not lead through +cpu.
    build = f"+{first.local}" if first.local else ""
    releases = {Version(each.public) for each in offered if not build or each.local == first.local}
    inner = sorted(v for v in releases if Version(first.public) < v < Version(last.public))
    kept = [version for version in inner if allows_previews or not version.is_prerelease]
    return [str(first), *(f"{version}{build}" for version in kept), str(last)]


def _offered(venv: Path, env: Mapping[str, str], release: PackageRelease) -> list[Version]:
    command = pip(venv, "index", "versions", find_links=release.find_links)
    answer = ask([*command, "--pre", "--", release.package], env)
    found = re.search(r"^Available versions: (.+)", answer.stdout, re.MULTILINE)
    if found is None:
        raise InputError(
            f"pip finds no release of {release.package}: {error_line(answer)}", "package"
        )
    versions = set()
    for text in found[1].split(", "):
        try:
            versions.add(Version(text))
        except InvalidVersion:  # from before PEP 440, so it has no place in the order
            continue
    return sorted(versions)


def _check_unlisted(
    venv: Path, env: Mapping[str, str], release: PackageRelease, field: str, offered: list[Version]
) -> None:
    """It will do if it is installed already, or was yanked, as a faulty release often is."""
    command = pip(venv, "install", "--dry-run", "--no-deps", find_links=release.find_links)
    if ask([*command, "--", release.requirement], env).returncode:
        newest = listed([str(version) for version in reversed(offered)], _NEWEST_NAMED)
        raise InputError(f"pip does not offer {release.title}; it has {newest}", field)
