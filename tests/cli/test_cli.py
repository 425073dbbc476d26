import os
import shlex
import subprocess
import sys

import pytest

from copyhunt.git import git
from copyhunt.support.masking import redact
from tests.paths import ROOT
from tests.subjects import CONFIG, CORRECT, GUARDED, OVER_READING, copyhunt, copyhunt_json

pytestmark = pytest.mark.needs("g++")

NARROW = ("--suite", "smoke", "--case", "length/*/float32>float32")
WRONG_TAIL = CORRECT + "        if len(dst) > 100: dst[-1] = 0\n"


def run_script(path, cwd):
    return subprocess.run([sys.executable, path], cwd=cwd, capture_output=True, text=True)


def test_a_finding_reproduces_by_its_command_and_as_a_script(repo, tmp_path):
    fixed, faulty = repo.commit_native(GUARDED), repo.commit_native(OVER_READING)
    run = copyhunt_json("run", "--repo", repo.path, *NARROW, status=1)
    [finding] = run["findings"]
    assert (run["outcome"], run["revision"], run["target"], run["uncommitted"]) == (
        "faults",
        faulty,
        "host",
        False,
    )
    assert (finding["file"], finding["line"], finding["case"]) == (
        "copy.cpp",
        3,
        "length/1/float32>float32",
    )

    repro = shlex.split(finding["repro"])[1:]
    elsewhere = os.environ | {"COPYHUNT_HOME": str(tmp_path / "elsewhere")}
    shown = copyhunt(*repro, env=elsewhere)
    assert (shown.returncode, "3 | const float value = src[i];" in shown.stdout) == (1, True)
    assert copyhunt_json(*repro, "--rev", fixed)["outcome"] == "clean"

    script = tmp_path / "bug.py"
    assert [copyhunt(*repro, "--script", script).returncode for _ in range(2)] == [0, 2]
    assert "copyhunt" not in script.read_text()
    for revision, status in ((faulty, -11), (fixed, 0)):
        git("checkout", "--quiet", revision, cwd=repo.path)
        subprocess.run(
            ["g++", "-shared", "-fPIC", "copy.cpp", "-o", "libcopy.so"], cwd=repo.path, check=True
        )
        assert run_script(script, repo.path).returncode == status


@pytest.mark.parametrize("arrays", ["numpy", "torch"])
@pytest.mark.slow
def test_a_wrong_values_script_fails_until_it_is_fixed(repo, tmp_path, arrays):
    pytest.importorskip(arrays)
    repo.commit(python=WRONG_TAIL, config=CONFIG.replace("numpy", arrays))
    [finding] = copyhunt_json(
        "run", "--repo", repo.path, *NARROW, "--check", "values", "--device", "host", status=1
    )["findings"]
    copyhunt_json(*shlex.split(finding["repro"])[1:], "--script", tmp_path / "bug.py")
    assert "buffer 0, from byte 400" in run_script(tmp_path / "bug.py", repo.path).stderr
    repo.commit(python=CORRECT)
    assert run_script(tmp_path / "bug.py", repo.path).stdout == "The values are right.\n"


@pytest.mark.slow
def test_uncommitted_work_is_run_labelled_and_left_as_it_was(repo):
    repo.commit(python=CORRECT, config=CONFIG)
    (repo.path / "mycopy.py").write_text("from helper import foreach_copy")
    (repo.path / "helper.py").write_text(WRONG_TAIL)
    before = git("status", "--porcelain", cwd=repo.path)
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    dirty = copyhunt_json("run", *NARROW, status=1, cwd=repo.path, env=env)
    assert (dirty["uncommitted"], git("status", "--porcelain", cwd=repo.path)) == (True, before)

    # The case that found the fault has joined the project.
    later = copyhunt_json("run", "--repo", repo.path, "--rev", "HEAD", "--case", "found/*")
    assert (later["uncommitted"], later["checks"][0]["cases_run"]) == (False, 1)


@pytest.mark.alone
def test_compare_finds_a_slowdown_and_a_new_finding(repo):
    arguments = ("--repo", repo.path, "--suite", "smoke", "--case", "time/small/float32>float32")
    repo.commit(python=CORRECT, config=CONFIG)
    repo.commit(python=f"import time{CORRECT}    time.sleep(0.05)\n")
    slower = copyhunt_json("compare", "HEAD~", "HEAD", *arguments, status=1)
    [case] = slower["cases"]
    assert (case["verdict"], slower["new_findings"]) == ("slower", [])
    assert 1 < case["interval"][0] < case["ratio"] < case["interval"][1]

    repo.commit(python=WRONG_TAIL)
    arguments = ("--repo", repo.path, *NARROW)
    assert len(copyhunt_json("compare", "HEAD~", "HEAD", *arguments, status=1)["new_findings"]) == 1
    shown = copyhunt("compare", "HEAD", "HEAD~", *arguments)
    assert (shown.returncode, "Fixed: Wrong value" in shown.stdout) == (0, True)
    assert shown.stdout.endswith("Nothing got worse\n")
    repo.commit(python="def broken(:")
    assert copyhunt_json("compare", "HEAD~", "HEAD", *arguments, status=3)["fixed_findings"] == []


@pytest.mark.slow
def test_built_in_subjects_are_stored_by_version():
    torch = pytest.importorskip("torch")
    ours = copyhunt_json("run", "--subject", "copyhunt", "--device", "host", *NARROW)
    assert (ours["outcome"], ours["revision"]) == ("clean", copyhunt("--version").stdout.strip())
    theirs = copyhunt_json("run", "--subject", "torch-loop", "--device", "host", *NARROW, status=3)
    assert (theirs["checks"][0]["status"], theirs["outcome"]) == ("clean", "not_checked")
    version = theirs["revision"]
    assert torch.__version__.startswith(version)
    compared = copyhunt_json(
        "compare",
        version,
        version,
        "--subject",
        "torch-loop",
        "--suite",
        "smoke",
        "--device",
        "host",
        status=3,
    )
    assert compared["head"]["id"] == theirs["id"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--rev", "nope"), "revision: 'nope' is not a commit"),
        (("--suite", "quik"), "suite: 'quik' is not a suite; did you mean 'quick'?"),
        (("--case", "nothing*"), "case: no case of quick matches"),
        (("--check", "memchek"), "did you mean 'memcheck'?"),
        (("--device", "cuda:99"), "device: there is no cuda:99"),
        (("--device", "host", "--arch", "sm_70"), "arch: "),
        (("--subject", "torch"), "subject: a built-in subject has no --repo"),
        (("--repo", "/no/such/folder"), "repo: "),
    ],
)
def test_bad_input_is_named_and_stores_nothing(repo, arguments, message):
    from copyhunt.service.projects.projects import projects_by_activity
    from copyhunt.service.store.database import open_database

    repo.commit(python=CORRECT, config=CONFIG)
    assert message in copyhunt_json("run", "--repo", repo.path, *arguments, status=2)["error"]
    with open_database().reading() as session:
        assert projects_by_activity(session) == []


def test_a_repository_that_git_cannot_read_is_an_error_and_not_another_subject(tmp_path):
    (tmp_path / ".git").write_text("gitdir: /no/such/folder")
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    assert copyhunt_json("run", *NARROW, status=2, cwd=tmp_path, env=env)["error"][:6] == "repo: "


def test_a_project_can_be_given_the_config_that_its_revisions_lack(repo, tmp_path):
    repo.commit(python=CORRECT)
    assert "no copyhunt.toml" in copyhunt_json("run", "--repo", repo.path, status=2)["error"]
    (tmp_path / "given.toml").write_text(CONFIG, encoding="utf-16")
    add = ("project", "add", "mine", repo.path, "--config", tmp_path / "given.toml")
    assert copyhunt_json(*add)["name"] == "mine"
    assert "already a project" in copyhunt_json(*add, status=2)["error"]
    assert copyhunt_json("run", "--repo", repo.path, *NARROW)["project"] == "mine"


def test_credentials_in_a_url_are_never_shown():
    assert (
        redact("fatal: https://me:p@ss@host/a.git and ssh://git@host/b")
        == "fatal: https://host/a.git and ssh://host/b"
    )


def test_token_create_prints_the_token_alone():
    assert copyhunt("token", "create", "--scope", "read").stdout.count("\n") == 1
    assert copyhunt_json("token", "create", "--scope", "runner")["token"].startswith("ch_")


def test_doctor_says_what_is_missing_and_how_to_get_it():
    found = {item["name"]: item for item in copyhunt_json("doctor")["items"]}
    assert found["git"]["found"].startswith("git version")
    assert {"GPU", "driver", "NVRTC", "compute-sanitizer", "C++ compiler"} <= set(found)
    bare = copyhunt("doctor", env=os.environ | {"PATH": "", "CXX": "", "PYTHONIOENCODING": "ascii"})
    assert (bare.returncode, "install g++" in bare.stdout, "install git" in bare.stdout) == (
        3,
        True,
        True,
    )
