"""Carries out `install` of copyhunt.toml. Run in the checkout, by the build's own interpreter."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

RELEASE_FAILED = 97  # as an exit status

# The first setuptools that needs no separate `wheel`.
_SETUPTOOLS: dict[str, Any] = {
    "requires": ["setuptools>=70.1"],
    "build-backend": "setuptools.build_meta:__legacy__",
}
_ASK_BACKEND = """
import json, pkgutil, sys
answer, name, *paths = sys.argv[1:]
sys.path[:0] = paths
hook = getattr(pkgutil.resolve_name(name), "get_requires_for_build_editable", list)
with open(answer, "w") as file:
    json.dump(hook(), file)
"""
_INCLUDED_FILE = re.compile(r"\s*(?:-[rc]|--requirement|--constraint)[=\s]*(\S+)")
_EXTRA_MARKER = re.compile(r"""extra\s*==\s*["']([^"']+)["']""")


class Installer:
    """`release` is NAME==VERSION, which overrides the pins of the project and of its packages.

    Pip chooses the other packages without knowing of it. Otherwise it would look for a PyTorch
    that goes with each release of Triton, and the two would change together.
    """

    def __init__(self, release: str, find_links: str) -> None:
        self._release, self._release_name = release, _name_in(release)
        self._links = [f"--find-links={find_links}"] if find_links else []

    def install(self, item: str) -> None:
        path = Path(item if Path(item).exists() else item.partition("[")[0])  # as in ".[test]"
        if path.is_dir():
            self._install_project(path, item)
        elif not path.exists():  # today's configuration also serves commits from before the file
            print(f"{item} is not in this revision, so it is left out.", flush=True)
        elif path.name == "pyproject.toml":
            self._require(_table(path, "project").get("dependencies", []))
        else:
            if self._release:
                self._drop_pins(path.resolve(), set())
            self._pip_install("--requirement", item)

    def install_release(self) -> None:
        """Over any other version that a requirement has brought in."""
        if self._release:
            try:
                self._pip_install("--no-warn-conflicts", "--", self._release)
            except SystemExit:
                sys.exit(RELEASE_FAILED)

    def _install_project(self, folder: Path, item: str) -> None:
        """Editable, so that a fault's file is one of the checkout's and not a copy of it.

        Without pip's build isolation, so that an extension is compiled against the PyTorch or
        NumPy that it will run with, and nothing is downloaded that is already here.
        """
        system = _SETUPTOOLS | _table(folder / "pyproject.toml", "build-system")
        if system["build-backend"].startswith("setuptools."):
            self._require([*system["requires"], *_SETUPTOOLS["requires"]])
        else:
            self._require(system["requires"])
            self._require(_asked_for_by_backend(folder, system))
        self.install_release()  # so that the project is built against it
        editable = ("--use-pep517", "--no-build-isolation", "--editable", f"./{item}")
        if not self._release:
            self._pip_install(*editable)
            return
        # Pip cannot override a pin, so it is given the dependencies apart from the project.
        with tempfile.NamedTemporaryFile("r", encoding="utf-8") as report:
            self._pip_install("--no-deps", f"--report={report.name}", *editable)
            [project] = json.load(report)["install"]
        extras = {_name_in(extra) for extra in item.partition("[")[2].split(",")}
        requirements = project["metadata"].get("requires_dist", [])
        self._require([_with_extras(requirement, extras) for requirement in requirements])

    def _drop_pins(self, path: Path, done: set[Path]) -> None:
        """From a requirements file of our checkout, and from the files that it includes."""
        if path in done or not (path.is_file() and path.is_relative_to(Path.cwd())):
            return
        done.add(path)
        lines = path.read_text(encoding="utf-8-sig").replace("\\\n", " ").splitlines()
        for included in filter(None, map(_INCLUDED_FILE.match, lines)):
            self._drop_pins((path.parent / included[1]).resolve(), done)
        path.write_text("\n".join(self._without_release(lines)), encoding="utf-8")

    def _without_release(self, requirements: list[str]) -> list[str]:
        return [
            line
            for line in requirements
            if not self._release or _name_in(line) != self._release_name
        ]

    def _require(self, requirements: list[str]) -> None:
        if wanted := self._without_release(requirements):
            self._pip_install("--", *wanted)

    def _pip_install(self, *arguments: str) -> None:
        quiet = ("--disable-pip-version-check", "--no-input")
        _python("-P", "-m", "pip", "install", *quiet, *self._links, *arguments)


def _name_in(requirement: str) -> str:
    """As pip compares names."""
    name = re.split(r"[^\w.-]", requirement.strip())[0]
    return re.sub(r"[-_.]+", "-", name).lower()


def _with_extras(requirement: str, extras: set[str]) -> str:
    """On pip's command line no extra is chosen, so each test of one is answered here."""

    def answer(marker: re.Match[str]) -> str:
        return 'python_version >= "0"' if _name_in(marker[1]) in extras else 'python_version < "0"'

    return _EXTRA_MARKER.sub(answer, requirement)


def _asked_for_by_backend(folder: Path, system: dict[str, Any]) -> list[str]:
    with tempfile.NamedTemporaryFile("r") as answer:
        backend = (system["build-backend"], *system.get("backend-path", []))
        _python("-P", "-c", _ASK_BACKEND, answer.name, *backend, cwd=folder)
        return list(json.load(answer))


def _table(pyproject: Path, name: str) -> dict[str, Any]:
    if not pyproject.exists():
        return {}
    try:
        return dict(tomllib.loads(pyproject.read_text(encoding="utf-8")).get(name, {}))
    except ValueError as error:
        sys.exit(f"{pyproject}: {error}")


def _python(*arguments: str, cwd: Path | None = None) -> None:
    if status := subprocess.call([sys.executable, *arguments], cwd=cwd):
        sys.exit(status)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--release", default="")
    parser.add_argument("--find-links", default="")
    parser.add_argument("items", nargs="*")
    given = parser.parse_args()
    installer = Installer(given.release, given.find_links)
    for each in given.items:
        installer.install(each)
    installer.install_release()
