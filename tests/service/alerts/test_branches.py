"""Alerts where there are several branches and projects."""

import os

import pytest

from copyhunt.git import git
from copyhunt.support.plain import to_plain
from tests.subjects import (
    GUARDED,
    NATIVE,
    NATIVE_CONFIG,
    OVER_READING,
    Repo,
    copyhunt,
    copyhunt_json,
)
from tests.world import H100

FEW = 'skip = ["[cmot]*", "list/*", "*float16*"]\n'


def triage(world, number, state):
    world.service.post(f"/alerts/{number}/triage", {"state": state}, "submit").raise_for_status()


def fast_forward(world, name):
    """The branch takes main in, and main then moves to it. Main's commits leave its line."""
    world.git("switch", name)
    world.git("merge", "--no-gpg-sign", "--no-edit", "-X", "ours", "main")
    world.git("switch", "main")
    world.git("merge", "--ff-only", name)


@pytest.mark.parametrize(
    ("change", "kind"), [({"fault": "a"}, "finding"), ({"one": 1.2}, "slowdown")]
)
def test_a_branch_from_before_the_first_night_is_hunted_when_fast_forwarded_in(world, change, kind):
    world.push()
    world.git("switch", "--create", "old")
    _, culprit, _ = world.push("On the branch"), world.push(**change), world.push()
    world.git("switch", "main")
    world.measure(world.push("On main"))
    fast_forward(world, "old")
    world.measure("main")
    assert world.alerts() == [(kind, "open", [culprit])]


@pytest.mark.slow
@pytest.mark.needs("g++")
def test_a_branch_from_before_copyhunt_toml_is_searched_under_a_later_one(world, repo):
    git("rm", "copyhunt.toml", cwd=repo.path)
    repo.commit(python=NATIVE, cpp=GUARDED)
    world.git("switch", "--create", "old")
    repo.commit("Harmless")
    culprit = repo.commit(cpp=OVER_READING)
    repo.commit()
    world.git("switch", "main")
    repo.commit(config=NATIVE_CONFIG + FEW)

    def night():
        world.service.submit("main", suite="smoke", targets=["host"])
        env = os.environ | {"COPYHUNT_TOKEN": world.service.tokens["runner"]}
        copyhunt_json(
            "runner", "--server", world.service.url, "--device", "host", "--drain", env=env
        )

    night()
    fast_forward(world, "old")
    night()
    assert world.alerts() == [("finding", "open", [culprit])]

    triage(world, 1, "false_alarm")
    local = copyhunt("run", "--repo", repo.path, "--suite", "smoke", "--device", "host")
    assert local.returncode == 1
    assert "Suppressed: Illegal read of 4 bytes, copy.cpp:3" in local.stdout


def test_undoing_a_false_alarm_restarts_its_hunt(world):
    world.measure(world.push())
    _, culprit, tip = world.push(), world.push(fault="a"), world.push()
    world.service.submit(tip, targets=[H100.label])
    world.work(jobs=2)
    triage(world, 1, "false_alarm")
    world.work()
    assert world.hunts() == [("cancelled", [])]
    triage(world, 1, "open")
    world.work()
    assert (world.hunts(), world.alerts("commits")) == ([("culprit", [culprit])], [([culprit],)])


@pytest.fixture
def on_two_branches(world):
    world.measure(world.push())
    world.git("branch", "release", world.push(fault="a"))
    copyhunt_json("project", "watch", "mine", "main", "release")
    world.measure("main")
    assert world.alerts("branch", "state") == [("main", "open"), ("release", "open")]


@pytest.mark.usefixtures("on_two_branches")
def test_a_false_alarm_holds_on_every_branch_and_so_does_its_undoing(world):
    triage(world, 1, "false_alarm")
    assert world.alerts("state") == [("false_alarm",)] * 2
    triage(world, 2, "open")
    assert world.alerts("state") == [("open",)] * 2
    triage(world, 1, "acknowledged")
    assert world.alerts("state") == [("acknowledged",), ("open",)]


@pytest.mark.usefixtures("on_two_branches")
def test_a_deleted_branchs_alerts_close(world):
    world.git("branch", "--delete", "release")
    world.measure(world.push())
    assert world.alerts("branch", "state") == [("main", "open"), ("release", "fixed")]


def test_one_projects_night_tells_only_of_its_own_alerts(world, tmp_path):
    world.measure(world.push(fault="a"))
    (other := Repo(tmp_path / "other")).commit()
    world.service.add_project(other, "other")
    for project, count in (("other", 0), ("mine", 1)):
        night = {"host": f"a/{project}", "targets": [to_plain(H100)], "project": project}
        world.service.post("/nights/start", night, "runner")
        if project == "other":
            world.service.report(world.service.claim(H100), H100)
        world.work()
        digest = world.service.post("/nights/end", {"host": night["host"]}, "runner").json()
        assert len(digest["alerts"]) == count
