"""Symptoms that come from the environment, with a stand-in runner."""

import shlex

import pytest
from sqlalchemy import func, select

from copyhunt.service.store.models import PackageSet

either_tip = pytest.mark.parametrize("commits", [3, 0], ids=["new commits", "same commit"])


def install(world, version, **effects):
    world.packages, world.outside = {"python": "3.12.1", "gears": version}, effects


def night(world, commits=1):
    world.pushes(commits)
    return world.measure("main")


def causes(world):
    return [cause for (cause,) in world.alerts("environment")]


@either_tip
def test_a_slower_upgrade_is_one_alert_until_it_is_undone(world, commits):
    install(world, "1.0")
    night(world)
    install(world, "1.1", one=13, two=1.1)
    for _ in range(7):
        night(world, commits)
    assert world.alerts() == [("slowdown", "open", [])]
    assert world.hunts()[0] == ("environment", [])
    [(title,)], [cause] = world.alerts("title"), causes(world)
    assert title.endswith("with 1 other case; the environment changed: gears 1.0 → 1.1")
    assert [(t["case"], round(t["before"], 5), round(t["after"], 5)) for t in cause["times"]] == [
        ("time/one", 1e-4, 13e-4),
        ("time/two", 1e-4, 1.1e-4),
    ]
    assert cause["commands"][0].startswith("copyhunt hunt --package gears 1.0 1.1 --repo ")

    install(world, "1.2", one=40, two=1.1)
    night(world, commits)
    assert [c["changed_packages"] for c in causes(world)[1:]] == [{"gears": ["1.1", "1.2"]}]
    install(world, "1.0")
    night(world, commits)
    assert world.alerts("state") == [("fixed",)] * 2


@either_tip
@pytest.mark.parametrize(("effect", "kind"), [("fault", "finding"), ("broken", "build")])
def test_a_failing_upgrade_blames_no_commit(world, commits, effect, kind):
    install(world, "1.0")
    night(world)
    install(world, "1.1", **{effect: "a"})
    night(world, commits), night(world, commits)
    assert (world.alerts(), world.hunts()) == ([(kind, "open", [])], [("environment", [])])
    assert causes(world)[0]["changed_packages"] == {"gears": ["1.0", "1.1"]}
    install(world, "1.2")
    night(world, commits)
    assert world.alerts("state") == [("fixed",)]


def test_a_commit_and_an_upgrade_of_one_night_are_told_apart(either_database, world):
    install(world, "1.0")
    night(world)
    install(world, "1.1", one=2)
    culprit = world.push(two=1.2, fault="a")
    night(world)
    assert world.alerts("kind", "commits", "cases") == [
        ("finding", [culprit], ["cast/float32>float16", "found/a"]),
        ("slowdown", [culprit], ["time/two"]),
        ("slowdown", [], ["time/one"]),
    ]
    assert [bool(cause) for cause in causes(world)] == [False, False, True]


@either_tip
def test_with_nothing_changed_only_more_than_drift_is_an_alert(world, commits):
    install(world, "1.0")
    night(world)
    install(world, "1.0", one=1.4)
    night(world, commits)
    assert world.alerts() == []
    install(world, "1.0", one=13)
    night(world, commits)
    assert world.alerts("title")[0][0].endswith("slower; the machine may have changed")
    assert [(cause["changed_packages"], cause["commands"]) for cause in causes(world)] == [({}, [])]


def test_a_night_on_a_shared_gpu_is_no_alert(world):
    night(world)
    world.machine_factor, world.disturbances = 5, ("another process used the GPU",)
    night(world)
    assert (world.alerts(), world.hunts()) == ([], [("no_change", [])])


@pytest.mark.slow
def test_twenty_nights_of_drift_and_harmless_upgrades_raise_nothing(world):
    for number in range(20):
        install(world, f"1.{number // 4}")
        world.machine_factor = 1 + number % 3 / 10
        night(world, number % 2)
    assert world.alerts() == []
    reasons = {hunt["reason"] for hunt in world.service.get("/hunts").json()["hunts"]}
    assert any("drift in the machine" in reason for reason in filter(None, reasons))
    with world.service.database.reading() as session:
        assert session.scalar(select(func.count(PackageSet.id))) == 5


def test_a_runners_words_reach_a_command_only_as_a_name_and_versions(world):
    world.packages = {
        "python": "3.11.0",
        "--index-url=x": "1",
        "odd": "1",
        "down": "2",
        "gone": "1",
    }
    night(world)
    world.packages = {"python": "3.12.0", "--index-url=x": "2", "odd": "2; reboot", "down": "1"}
    world.outside = {"fault": "a"}
    night(world)
    [command] = causes(world)[0]["commands"]
    assert shlex.split(command)[2:7] == ["--package", "down", "2", "1", "--fixed"]


def test_comparisons_histories_and_exports_show_what_differs(world):
    install(world, "1.0")
    first = world.push()
    world.measure(first, world.push())
    install(world, "1.1")
    run, change = night(world), {"gears": ["1.0", "1.1"]}
    get = world.service.get
    assert get(f"/runs/{run}").json()["packages"] == world.packages
    comparison = get("/compare", project="mine", base=first, head="main").json()
    assert (comparison["verdict"], comparison["changed_packages"]) == ("passed", change)
    [series] = get("/history", project="mine", case="time/one").json()["series"]
    assert [point["changed_packages"] for point in series["points"]] == [{}, {}, change]
    rows = get("/results", project="mine", case="time/one").json()["results"]
    assert [(row["package_set"], row["changed_packages"]) for row in rows] == [
        (1, ""),
        (1, ""),
        (2, "gears 1.0 → 1.1"),
    ]


def test_a_gate_runs_its_base_again_after_an_upgrade(world):
    install(world, "1.0")
    night(world)
    world.git("switch", "--create", "topic")
    world.push()
    install(world, "1.1", fault="a")
    verdict = world.service.get(f"/runs/{world.measure('topic')}/verdict").json()
    assert (verdict["verdict"], verdict["new_findings"]) == ("passed", [])
    assert len(verdict["present_findings"]) == 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_person_can_ask_for_the_commit_that_fixed_something(world, order):
    old = world.push(fault="a", one=1.2)
    world.pushes(2)
    speed_up = world.push(one=1)
    world.pushes(2)
    fix = world.push(fault="")
    good, bad = (old, world.pushes(2)[-1])[::order]
    request = {"project": "mine", "good": good, "bad": bad, "fixed": True, "target": "H100"}
    assert world.service.post("/hunts", request, "submit").status_code == 202
    world.work()
    hunt = world.service.get("/hunts/1").json()
    assert (hunt["status"], hunt["fixed"], hunt["commits"]) == ("culprit", True, [speed_up, fix])
