"""--overlay puts today's files into old commits."""

import shlex

import pytest

from copyhunt.git import git
from tests.subjects import UNIT_TESTS, copyhunt, copyhunt_json, values_in

BENCHMARK = '[[benchmarks]]\nname = "sum"\ncommand = "python {}"\n'
BENCH = "import os, mine\nprint(f'name,value,unit\\nsum,{mine.COST + os.getpid() % 97 / 1e4},ms')\n"
NEW_TEST = "import mine\n\ndef test_is_one():\n    assert mine.COST == 1\n"


@pytest.fixture
def history(repo):
    """The oldest commit and the guilty one. None has a test, a benchmark or a copyhunt.toml."""
    good = repo.commit(files={"mine.py": "COST = 1"})
    repo.commit()
    culprit = repo.commit(files={"mine.py": "COST = 10"})
    repo.commit()
    return good, culprit


@pytest.mark.slow
def test_a_script_outside_the_checkout_gives_no_verdict_and_its_advice_does(repo, history):
    (repo.path / "bench.py").write_text(BENCH)
    (config := repo.path / "copyhunt.toml").write_text(
        BENCHMARK.format(shlex.quote(str(repo.path / "bench.py")))
    )
    refused = repo.ask("compare", history[0], "HEAD", "--config", config, status=3)
    assert "mine was imported from" in refused["gaps"][0]
    assert "--overlay" in refused["gaps"][0]

    config.write_text(BENCHMARK.format("bench.py"))
    overlay = ("--overlay", "bench.py", "--overlay", "copyhunt.toml")
    [case] = repo.ask("compare", history[0], "HEAD", *overlay, status=1)["cases"]
    assert case["verdict"] == "slower"
    assert case["ratio"] == pytest.approx(10, rel=0.02)


@pytest.mark.slow
def test_a_new_test_finds_the_commit_that_broke_it(repo, history):
    good, culprit = history
    repo.commit("Add a test", config=UNIT_TESTS, files={"tests/test_cost.py": NEW_TEST})
    overlay = ("--overlay", "tests", "--overlay", "copyhunt.toml")
    assert repo.ask("hunt", good, "HEAD", *overlay, status=1)["commits"] == [culprit]


def test_an_overlaid_run_has_a_repro_and_leaves_the_clone_alone(repo, history):
    repo.commit(config=UNIT_TESTS, files={"test_old.py": "def test_old(): pass"})
    (repo.path / "test_cost.py").write_text(NEW_TEST)
    before = git("status", "--porcelain", cwd=repo.path), git("show-ref", "--heads", cwd=repo.path)
    run = repo.ask("run", "--rev", "HEAD", "--overlay", "test_cost.py", status=1)
    assert run["overlay"]["paths"] == ["test_cost.py"]
    assert before == (
        git("status", "--porcelain", cwd=repo.path),
        git("show-ref", "--heads", cwd=repo.path),
    )
    (repo.path / "test_cost.py").unlink()
    again = copyhunt_json(*shlex.split(run["findings"][0]["repro"])[1:], status=1, cwd=repo.path)
    assert again["findings"][0]["case"] == "test/unit/test_cost::test_is_one"
    assert values_in(repo.ask("run", "--rev", "HEAD", status=3)) == "clean"


def test_an_overlaid_folder_replaces_the_old_one(repo):
    repo.commit(config=UNIT_TESTS, files={"tests/test_old.py": "def test_old(): assert False"})
    (repo.path / "tests/test_old.py").unlink()
    (repo.path / "tests/test_new.py").write_text("def test_new(): pass")
    assert values_in(repo.ask("run", "--rev", "HEAD", "--overlay", "tests", status=3)) == "clean"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--overlay", "absent.py"), "'absent.py' is not in the working tree"),
        (("--overlay", "../elsewhere"), "below the repository's root"),
        (("--overlay", "."), "below the repository's root"),
        (("--overlay-from", "HEAD"), "applies only with --overlay"),
    ],
)
def test_a_wrong_overlay_is_refused(repo, options, message):
    repo.commit(config=UNIT_TESTS)
    result = copyhunt("run", "--repo", repo.path, *options)
    assert result.returncode == 2
    assert message in " ".join(result.stderr.split())
