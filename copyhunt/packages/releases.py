"""Asks an interpreter which packages it has, and its pip which releases there are."""

import json
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from packaging.specifiers import Specifier
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from copyhunt.git import redact
from copyhunt.home import cache_folder
from copyhunt.model.release import PACKAGE_NAME, PackageRelease
from copyhunt.runners.workspace.subject_environment import activate, runners_variables
from copyhunt.support.errors import InputError
from copyhunt.wording import listed

MAKE_VENV = str(Path(__file__).parent / "scripts/make_venv.py")

_LIST_PACKAGES = str(Path(__file__).parent / "scripts/list_packages.py")
_SECONDS = 300
_NEWEST_NAMED = 5


def installed_packages(
    python: str, env: Mapping[str, str], checkout: Path | None = None
) -> dict[str, str]:
    """Versions by name, with `python` among them. Empty if the interpreter does not start."""
    arguments = [str(checkout)] if checkout else []
    answer = _ask([python, "-P", _LIST_PACKAGES, *arguments], env)
    packages: dict[str, str] = {}
    for name, version in _json_in(answer):
        if PACKAGE_NAME.fullmatch(name):  # pip leaves ~name behind when it is interrupted
            packages.setdefault(canonicalize_name(name), version)  # the first on the path wins
    return dict(sorted(packages.items()))


def has_release(packages: Mapping[str, str], release: PackageRelease) -> bool:
    wanted = Specifier(f"=={release.version}", prereleases=True)
    return release.package in packages and packages[release.package] in wanted


def newer_releases(venv: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Those that pip offers of the packages in the environment itself. None without an index."""
    paths = [f"--path={folder}" for folder in venv.glob("lib/python*/site-packages")]
    options = ["--outdated", "--exclude-editable", "--format=json", "--retries=0", "--timeout=15"]
    answer = _ask([*pip(venv, "list"), *options, *paths], env)
    return {canonicalize_name(each["name"]): each["latest_version"] for each in _json_in(answer)}


def pip(venv: Path, *command: str, find_links: str | None = None) -> list[str]:
    links = [f"--find-links={find_links}"] if find_links else []
    quiet = ["--disable-pip-version-check", "--no-input"]
    return [str(venv / "bin/python"), "-P", "-m", "pip", *command, *quiet, *links]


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
    env, package = runners_variables(), next(iter(ends.values()))
    with tempfile.TemporaryDirectory(dir=cache_folder()) as folder:
        venv = Path(folder)  # the user's own environment may have no pip
        if (made := _ask([python, MAKE_VENV, folder], env)).returncode:
            raise InputError(f"{python} cannot make a virtual environment: {_trouble(made)}")
        activate(env, venv)
        offered = _offered(venv, env, package)
        for field, release in ends.items():
            if Version(release.version) not in offered:
                _check_unlisted(venv, env, release, field, offered)
    first, last = sorted(Version(release.version) for release in ends.values())
    allows_previews = first.is_prerelease or last.is_prerelease
    # As an end, 2.1 stands for its builds too, such as 2.1+cpu.
    inner = [v for v in offered if first < v < last and Version(v.public) != first]
    kept = [version for version in inner if allows_previews or not version.is_prerelease]
    return [str(version) for version in (first, *kept, last)]


def _offered(venv: Path, env: Mapping[str, str], release: PackageRelease) -> list[Version]:
    command = pip(venv, "index", "versions", find_links=release.find_links)
    answer = _ask([*command, "--pre", "--", release.package], env)
    found = re.search(r"^Available versions: (.+)", answer.stdout, re.MULTILINE)
    if found is None:
        raise InputError(
            f"pip finds no release of {release.package}: {_trouble(answer)}", "package"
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
    if _ask([*command, "--", release.requirement], env).returncode:
        newest = listed([str(version) for version in reversed(offered)], _NEWEST_NAMED)
        raise InputError(f"pip does not offer {release.title}; it has {newest}", field)


def _ask(command: Sequence[str], env: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, "", str(error))


def _json_in(answer: subprocess.CompletedProcess[str]) -> list[Any]:
    try:
        return list(json.loads(answer.stdout.strip().rpartition("\n")[2]))
    except ValueError:
        return []


def _trouble(answer: subprocess.CompletedProcess[str]) -> str:
    return redact(answer.stderr.strip().rpartition("\n")[2]).removeprefix("ERROR: ")[:300]
