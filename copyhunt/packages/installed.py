"""Asks an interpreter which packages it has."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from packaging.specifiers import Specifier
from packaging.utils import canonicalize_name

from copyhunt.model.release import PACKAGE_NAME, PackageRelease
from copyhunt.packages.venvs import ask, pip

_LIST_PACKAGES = str(Path(__file__).parent / "scripts/list_packages.py")


def installed_packages(
    python: str, env: Mapping[str, str], checkout: Path | None = None
) -> dict[str, str]:
    """Versions by name, with `python` among them. Empty if the interpreter does not start."""
    arguments = [str(checkout)] if checkout else []
    answer = ask([python, "-P", _LIST_PACKAGES, *arguments], env)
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
    answer = ask([*pip(venv, "list"), *options, *paths], env)
    return {canonicalize_name(each["name"]): each["latest_version"] for each in _json_in(answer)}


def _json_in(answer: subprocess.CompletedProcess[str]) -> list[Any]:
    try:
        return list(json.loads(answer.stdout.strip().rpartition("\n")[2]))
    except ValueError:
        return []
