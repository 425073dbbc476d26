"""`--package`, with real pip and real wheels."""

import shlex
import subprocess

import pytest

from tests.paths import ROOT
from tests.subjects import command, copyhunt, copyhunt_json
from tests.wheels import (
    FILES,
    OPERATOR,
    RIGHT,
    SUBJECT,
    UNIMPORTABLE,
    WRONG,
    UsersEnvironment,
    write_wheel,
)

QUICKLY = ("--suite", "smoke", "--device", "host", "--check", "values", "--rounds", "0")
# A release of PyTorch that is the installed one, with a copy that does nothing.
IDLE_TORCH = """
import os, sys
sys.path.remove(os.path.dirname(__file__))
del sys.modules["torch"]
import torch
torch._foreach_copy_ = lambda *arguments, **options: None
"""


@pytest.fixture
def project(repo, wheels):
    repo.commit(config=SUBJECT + OPERATOR, files=FILES)
    return ("--repo", repo.path, "--find-links", wheels, "--case", "double/size/n=4/*", *QUICKLY)


def test_a_hunt_steps_round_releases_and_resumes_and_leaves_the_user_alone(
    project, wheels, tmp_path
):
    releases = {"1.8": RIGHT, "1.9": UNIMPORTABLE, "1.11rc1": WRONG, "1.11": WRONG}
    for version, code in releases.items():
        write_wheel(wheels, version, code)
    write_wheel(wheels, "1.10", requires=["no-such-package"])
    user = UsersEnvironment(tmp_path / "venv", wheels)
    user.install("1.8")
    before = {path for path in user.folder.rglob("*") if "__pycache__" not in path.parts}

    arguments = ("hunt", "--package", "Gears", "1.8", "1.11", "--python", user.python, *project)
    copyhunt_until(arguments, "Probe 3")
    hunt = copyhunt_json(*arguments, status=1)
    assert (hunt["id"], hunt["status"], hunt["versions"]) == (1, "range", ["1.9", "1.10", "1.11"])
    assert [probe["purpose"] for probe in hunt["probes"]].count("survey") == 2
    assert before == {path for path in user.folder.rglob("*") if "__pycache__" not in path.parts}


def copyhunt_until(arguments, text):
    with subprocess.Popen(command(*arguments), cwd=ROOT, stderr=subprocess.PIPE, text=True) as hunt:
        assert any(text in line for line in hunt.stderr)
        hunt.kill()


def test_a_hunt_names_the_release_that_fixed_a_fault(project, wheels):
    for version, code in {"1.0": WRONG, "1.1": RIGHT, "1.2": RIGHT}.items():
        write_wheel(wheels, version, code)
    hunt = copyhunt("hunt", "--package", "gears", "1.0", "1.2", "--fixed", *project)
    assert hunt.returncode == 1
    assert hunt.stdout.startswith("Fixed by:\n  gears 1.1\n    Wrong value in double")


def test_ends_that_do_not_install_are_not_taken_for_a_typo_in_case(project, wheels):
    for version in ("1.0", "1.1"):
        write_wheel(wheels, version, requires=["no-such-package"])
    reason = copyhunt_json("hunt", "--package", "gears", "1.0", "1.1", *project, status=3)["reason"]
    assert "gears 1.1 does not install" in reason
    assert "no case matches" not in reason


def test_a_comparison_gives_a_repro_with_the_release(project, wheels):
    write_wheel(wheels, "1.0"), write_wheel(wheels, "1.1", WRONG)
    result = copyhunt_json("compare", "--package", "gears", "1.0", "1.1", *project, status=1)
    assert result["changed_packages"] == {"gears": ["1.0", "1.1"]}
    assert [result[side]["release"]["version"] for side in ("base", "head")] == ["1.0", "1.1"]
    [finding] = result["new_findings"]
    again = copyhunt_json(*shlex.split(finding["repro"])[1:], status=1)
    assert (again["findings"][0]["kind"], again["packages"]["gears"]) == ("wrong_value", "1.1")


def test_a_built_in_subject_runs_a_release_in_a_folder_that_the_limit_covers(
    wheels, home, monkeypatch
):
    pytest.importorskip("torch")
    write_wheel(wheels, "0.1", IDLE_TORCH, name="torch")
    monkeypatch.setenv("COPYHUNT_CACHE_GIB", "0")
    where = ("--subject", "torch", "--find-links", wheels, "--case", "length/4/float32>float32")
    run = copyhunt_json("run", "--package", "torch==0.1", *where, *QUICKLY, status=1)
    assert (run["packages"]["torch"], run["findings"][0]["kind"]) == ("0.1", "wrong_value")
    left = (home / "cache/checkouts/built-in").iterdir()
    assert {path.suffix for path in left} == {".used"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("hunt", "--package=--index-url=x", "1", "2"), "not the name of a package"),
        (("hunt", "--package", "gears @ file:///x", "1", "2"), "not the name of a package"),
        (("hunt", "--package", "gears", "1.0", "$(reboot)"), "bad: '$(reboot)' is not a version"),
        (("hunt", "--package", "gears", "2", "1"), "must be older"),
        (("hunt", "--package", "gears", "1", "1.0"), "the same"),
        (("hunt", "--package", "gearz", "1", "2"), "pip finds no release of gearz"),
        (("compare", "--package", "gears", "1.0", "3"), "does not offer gears 3; it has 1.0"),
        (("compare", "main", "main"), "applies only with --package"),
        (("run", "--package", "gears"), "NAME==VERSION"),
    ],
)
def test_bad_input(project, wheels, arguments, message):
    write_wheel(wheels, "1.0")
    assert message in copyhunt_json(*arguments, *project, status=2)["error"]


def test_a_hunt_through_one_package_leaves_its_dependents_as_they_are(repo, wheels):
    """Each PyTorch pins its Triton, so pip would move the two together."""
    for number, engine in enumerate((RIGHT, WRONG, WRONG), start=1):
        write_wheel(wheels, f"{number}.0")
        write_wheel(wheels, f"{number}.0", engine, name="engine", requires=[f"gears=={number}.0"])
    files = {"mine.py": "import gears\nfrom engine import double\n", "needs.txt": "engine"}
    repo.commit(config=f'{SUBJECT}install = ["needs.txt"]\n{OPERATOR}', files=FILES | files)
    where = ("--repo", repo.path, "--find-links", wheels, "--case", "double/size/n=4/*", *QUICKLY)
    result = copyhunt_json("compare", "--package", "gears", "1.0", "3.0", *where, status=3)
    assert result["changed_packages"] == {"gears": ["1.0", "3.0"]}
    assert result["new_findings"] == []


def test_a_hunt_between_two_builds_of_one_kind_keeps_to_that_kind(project, wheels):
    for version in ("1.0", "1.1", "1.2", "1.3"):
        write_wheel(wheels, f"{version}+cu126", WRONG if version > "1.1" else RIGHT)
        write_wheel(wheels, f"{version}+cpu", WRONG), write_wheel(wheels, f"{version}+rocm6", WRONG)
    ends = ("1.0+cu126", "1.3+cu126")
    assert copyhunt_json("hunt", "--package", "gears", *ends, *project, status=1)["versions"] == [
        "1.2+cu126"
    ]
