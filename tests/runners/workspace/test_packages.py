"""Which packages a build has, and when it is made anew."""

import sys

import pytest

from copyhunt.git import git
from copyhunt.model.job import Job, Options
from copyhunt.model.release import PackageRelease
from copyhunt.packages.releases import versions_between
from copyhunt.runners.machine.devices import HOST_DEVICE
from copyhunt.runners.run_jobs import run_jobs
from tests.wheels import FILES, OPERATOR, SUBJECT, WRONG, UsersEnvironment, write_wheel

PYPROJECT = """
[project]
name = "mine"
version = "1"
dependencies = ["Gears==9"]
optional-dependencies = { fast = ["oil"], other = ["no-such-package"] }

[tool.setuptools]
py-modules = ["mine"]
"""


def run(repo, release=None):
    options = Options(("double/size/n=4/*",), 0, checks=("values",), release=release)
    revision = git("rev-parse", "HEAD", cwd=repo.path)
    return run_jobs([Job(revision, "smoke", 0, str(repo.path), options=options)], HOST_DEVICE)[0]


def test_a_build_is_reused_until_a_package_changes(repo, wheels, tmp_path):
    write_wheel(wheels, "1.0"), write_wheel(wheels, "1.1")
    user = UsersEnvironment(tmp_path / "venv", wheels)
    subject = f'{SUBJECT}python = "{user.python}"\nbuild = "echo compiling"\n'
    repo.commit(config=subject + OPERATOR, files=FILES)
    user.install("1.0")
    reports = [run(repo), run(repo)]
    user.install("1.1")
    reports.append(run(repo))
    assert [(r.packages["gears"], "compiling" in r.log) for r in reports] == [
        ("1.0", True),
        ("1.0", False),
        ("1.1", True),
    ]
    assert reports[0].packages["python"] == sys.version.split()[0]


def test_a_build_is_reused_until_pip_would_fetch_a_newer_release(repo, wheels, monkeypatch):
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheels))
    write_wheel(wheels, "1.0")
    subject = SUBJECT + 'install = ["requirements.txt"]\n'
    repo.commit(config=subject + OPERATOR, files=FILES | {"requirements.txt": "gears"})
    reports = [run(repo), run(repo)]
    write_wheel(wheels, "1.1")
    reports.append(run(repo))
    assert [(r.packages["gears"], "Successfully installed" in r.log) for r in reports] == [
        ("1.0", True),
        ("1.0", False),
        ("1.1", True),
    ]


@pytest.mark.parametrize(
    ("item", "files"),
    [
        ("all.txt", {"all.txt": "-r pins.txt\noil", "pins.txt": "gears \\\n  ==9  # pinned"}),
        (".[fast]", {"pyproject.toml": PYPROJECT}),
    ],
)
def test_a_release_overrides_the_projects_pin(repo, wheels, item, files):
    write_wheel(wheels, "1.0", WRONG), write_wheel(wheels, "2", name="oil")
    repo.commit(config=f'{SUBJECT}install = ["{item}"]\n{OPERATOR}', files=FILES | files)
    report = run(repo, PackageRelease("gears", "1.0", str(wheels)))
    assert [finding.kind for finding in report.findings] == ["wrong_value"], report.log
    assert [report.packages.get(name) for name in ("gears", "oil", "mine")] == ["1.0", "2", None]


def test_a_release_that_the_build_replaces_is_not_checked(repo, wheels):
    write_wheel(wheels, "1.0", WRONG), write_wheel(wheels, "1.1")
    build = f'build = "pip install --find-links {wheels} gears==1.1"\n'
    repo.commit(config=SUBJECT + build + OPERATOR, files=FILES)
    report = run(repo, PackageRelease("gears", "1.0", str(wheels)))
    assert (report.outcome, report.packages) == ("not_checked", {})
    assert "does not get gears 1.0" in report.checks[0].reason


@pytest.mark.parametrize(
    ("last", "between"),
    [("2.0", ["1.9.post1", "1.10"]), ("2.0rc2", ["1.9.post1", "1.10a1", "1.10", "2.0rc1"])],
)
def test_versions_are_in_pep_440_order_with_previews_only_if_an_end_is_one(wheels, last, between):
    for version in ("1.8", "1.9", "1.9.post1", "1.10a1", "1.10", "2.0rc1", "2.0rc2", "2.0", "2.1"):
        write_wheel(wheels, version)
    ends = {version: PackageRelease("gears", version, str(wheels)) for version in (last, "1.9")}
    assert versions_between(sys.executable, ends) == ["1.9", *between, last]


def test_a_yanked_release_can_be_an_end(wheels, monkeypatch):
    write_wheel(wheels, "1.0"), write_wheel(wheels, "1.2")
    links = [
        f'<a href="../{path.name}" {"" if "1.0" in path.name else "data-yanked"}>wheel</a>'
        for path in wheels.iterdir()
    ]
    (wheels / "gears").mkdir()
    (wheels / "gears/index.html").write_text("<!DOCTYPE html>" + "".join(links))
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setenv("PIP_INDEX_URL", wheels.as_uri())
    ends = {version: PackageRelease("gears", version) for version in ("1.0", "1.2")}
    assert versions_between(sys.executable, ends) == ["1.0", "1.2"]


def test_the_installed_release_can_be_an_end_that_pip_does_not_offer(wheels, tmp_path):
    write_wheel(wheels, "1.0+local")
    user = UsersEnvironment(tmp_path / "venv", wheels)
    user.install("1.0")
    write_wheel(others := tmp_path / "others", "1.2")
    ends = {v: PackageRelease("gears", v, str(others)) for v in ("1.0+local", "1.2")}
    assert versions_between(str(user.python), ends) == ["1.0+local", "1.2"]
