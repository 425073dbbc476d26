"""Asks an interpreter which packages it has."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from packaging.specifiers import Specifier
from packaging.utils import canonicalize_name

from copyhunt.model.release import PACKAGE_NAME, PackageRelease
from copyhunt.packages.venvs import pip

Running = Callable[[Sequence[str]], str]  # runs a command, and returns all that it printed

_LIST_PACKAGES = str(Path(__file__).parent / "scripts/list_packages.py")


def installed_packages(
    python: str, output_of: Running, checkout: Path | None = None
) -> dict[str, str]:
    """Versions by name, with `python` among them. Empty if the interpreter does not start."""
    arguments = [str(checkout)] if checkout else []
    packages: dict[str, str] = {}
    for name, version in json_in(output_of([python, "-P", _LIST_PACKAGES, *arguments])) or ():
        if PACKAGE_NAME.fullmatch(name):  # pip leaves ~name behind when it is interrupted
            packages.setdefault(canonicalize_name(name), version)  # the first on the path wins
    return dict(sorted(packages.items()))


def has_release(packages: Mapping[str, str], release: PackageRelease) -> bool:
    wanted = Specifier(f"=={release.version}", prereleases=True)
    return release.package in packages and packages[release.package] in wanted


def newer_releases(venv: Path, output_of: Running) -> dict[str, str]:
    """Those that pip offers of the packages in the environment itself. None without an index."""
    paths = [f"--path={folder}" for folder in venv.glob("lib/python*/site-packages")]
    options = ["--outdated", "--exclude-editable", "--format=json", "--retries=0", "--timeout=15"]
    answer = json_in(output_of([*pip(venv, "list"), *options, *paths])) or ()
    return {canonicalize_name(each["name"]): each["latest_version"] for each in answer}


def json_in(output: str) -> Any:
    """The last line that is a list or a table. Warnings may stand before it and after it."""
    for line in reversed(output.splitlines()):
        with suppress(ValueError):
            if line.startswith(("[", "{")):
                return json.loads(line)
    return None
