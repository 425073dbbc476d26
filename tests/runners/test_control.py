"""A failure blames the head only if it repeats there, and the base does not fail now."""

from dataclasses import replace

import pytest

from copyhunt.analysis.reports import compare_reports
from copyhunt.model.job import Against, Job, Options
from copyhunt.model.report import Coverage
from copyhunt.runners.machine.devices import HOST_DEVICE
from copyhunt.runners.run_jobs import run_jobs
from tests.subjects import CONFIG, CORRECT, UNIT_TESTS, copyhunt, script_as_test

# Fails in the runs whose numbers are given, counted over all revisions.
FAILS_IN = """
import pathlib

def test_steady():
    pass

def test_moody():
    with open({counter!r}, "a") as file:
        file.write(".")
    assert len(pathlib.Path({counter!r}).read_text()) not in {runs}
"""


def run(repo, revision, against=None):
    job = Job(revision, "smoke", repository=str(repo.path), options=Options(rounds=0))
    return run_jobs([replace(job, against=against and Against(against))], HOST_DEVICE)[0]


def commit_moody_test(repo, tmp_path, runs):
    test = FAILS_IN.format(counter=str(tmp_path / "counter"), runs=runs)
    return repo.commit(config=UNIT_TESTS, files={"test_it.py": test})


@pytest.mark.parametrize("has_base_run", [True, False])
def test_a_full_disk_is_not_held_against_a_pull_request(repo, tmp_path, has_base_run):
    (disk := tmp_path / "disk").symlink_to("/dev/null")
    base = repo.commit(config=script_as_test(f"echo result > {disk}"))
    stored, head = run(repo, base), repo.commit()
    if not has_base_run:
        stored = replace(stored, cases=(), checks=(), coverage=Coverage())
    disk.unlink()
    disk.symlink_to("/dev/full")
    result = compare_reports(stored, run(repo, head, against=base))
    assert result.verdict == "not_checked"
    assert any("the base fails too when it is run now" in gap for gap in result.gaps)


def test_a_failure_that_repeats_only_in_the_head_is_blamed(repo):
    base = repo.commit(config=script_as_test("test ! -e bug"))
    stored, head = run(repo, base), repo.commit(files={"bug": ""})
    result = compare_reports(stored, run(repo, head, against=base))
    assert result.verdict == "worse"
    assert result.flaky == []


@pytest.mark.slow
@pytest.mark.parametrize("runs", [{2}, {2, 3}, {2, 3, 4, 5}], ids=["once", "twice", "in the base"])
def test_a_failure_that_comes_and_goes_is_shown_and_blames_no_one(repo, tmp_path, runs):
    commit_moody_test(repo, tmp_path, runs)
    repo.commit()
    files = ("--markdown", tmp_path / "comment.md", "--junit", tmp_path / "junit.xml")
    result = repo.ask("compare", "HEAD~", "HEAD", *files)
    assert result["flaky"] == ["test/unit/test_it::test_moody"]
    assert result["new_findings"] == []
    comment = (tmp_path / "comment.md").read_text()
    assert "no commit is blamed: `test/unit/test_it::test_moody`" in comment
    assert (
        "no commit is blamed: test/unit/test_it::test_moody" in (tmp_path / "junit.xml").read_text()
    )


@pytest.mark.slow
def test_a_hunt_blames_no_commit_for_a_flaky_test(repo, tmp_path):
    good = commit_moody_test(repo, tmp_path, {2})
    repo.commit(), repo.commit()
    hunt = repo.ask("hunt", good, "HEAD", status=3)
    assert hunt["commits"] == []
    assert "flaky" in hunt["reason"]


@pytest.mark.slow
def test_a_subject_that_was_killed_once_is_not_blamed(repo, tmp_path):
    repo.commit(python=CORRECT, config=CONFIG)
    once = f"import os\n{CORRECT}    if not os.path.exists(mark := {str(tmp_path / 'mark')!r}):\n"
    repo.commit(python=f"{once}        open(mark, 'w'); os.abort()\n")
    few = ("--case", "length/[14]/float32>float32", "--suite", "smoke", "--rounds", 0)
    result = copyhunt("compare", "HEAD~", "HEAD", "--repo", repo.path, "--device", "host", *few)
    assert "Worse" not in result.stdout
    assert "Flaky, so no commit is blamed: length/1/float32>float32" in result.stdout
