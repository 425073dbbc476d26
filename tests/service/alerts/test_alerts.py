"""Alerts and hunts through the real service, on real git histories."""

import pytest

from tests.serving import serving
from tests.world import H100


def triage(world, state, note=""):
    return world.service.post("/alerts/1/triage", {"state": state, "note": note}, "submit").json()


def test_a_fault_is_hunted_raised_once_and_closed_by_its_cure(either_database, world):
    world.measure("main")
    world.pushes(4)
    culprit = world.push(fault="a")
    world.measure(world.pushes(3)[-1])
    assert world.alerts() == [("finding", "open", [culprit])]
    assert {(*job["options"]["cases"],) for job in world.jobs[2:]} == {
        ("cast/float32>float16", "found/a")
    }

    assert triage(world, "acknowledged", "Mine")["notes"][0]["text"] == "Mine"
    world.measure(world.push(), world.push(unchecked=True))
    assert world.alerts("kind", "state") == [("finding", "acknowledged"), ("not_checked", "open")]
    world.measure(world.push(fault="", unchecked=False))
    assert world.alerts("state") == [("fixed",), ("fixed",)]
    world.measure(again := world.push(fault="a"))
    assert world.alerts()[2:] == [("finding", "open", [again])]


def test_two_causes_are_both_found_round_commits_that_do_not_build(world):
    world.measure("main")
    world.pushes(2)
    first = world.push(fault="a")
    world.pushes(2)
    hidden = [world.push(broken=True), world.push(fault="ab"), world.push(broken=False)]
    world.measure(world.pushes(2)[-1])
    assert world.alerts() == [("finding", "open", [first]), ("finding", "open", hidden)]
    assert world.hunts() == [("range", [first, *hidden])]


def test_a_broken_build_and_a_lost_dtype_are_hunted(world):
    world.measure("main")
    lost, _, broken, tip = (
        world.push(unsupported=True),
        world.push(),
        world.push(broken=True),
        world.push(),
    )
    world.measure(tip, world.push(broken=False), world.push())
    assert world.alerts() == [("build", "fixed", [broken]), ("support", "open", [lost])]
    world.measure(world.push(unsupported=False))
    assert world.alerts("state") == [("fixed",)] * 2


def test_cases_that_slow_together_are_one_alert(either_database, world):
    world.measure("main")
    world.pushes(3)
    culprit = world.push(one=1.05, two=1.1)
    world.measure(*world.pushes(8)[2:])
    assert world.alerts("state", "commits", "cases") == [
        ("open", [culprit], ["time/two", "time/one"])
    ]
    assert len(world.hunts()) == 1
    world.measure(world.push(two=1))
    assert world.alerts("state") == [("open",)]
    world.measure(world.push(one=1))
    assert world.alerts("state") == [("fixed",)]


def test_an_expected_slowdown_is_the_new_baseline(world):
    world.measure(world.push(), first := world.push(one=1.1))
    triage(world, "expected")
    world.measure(*world.pushes(4), second := world.push(one=1.2), world.push(one=1.1))
    assert world.alerts() == [("slowdown", "expected", [first]), ("slowdown", "fixed", [second])]


def test_a_slow_machine_or_a_new_driver_blames_no_commit(world):
    world.measure(*world.pushes(3))
    world.machine, world.machine_factor = {"driver_version": "580"}, 1.2
    world.measure(*world.pushes(5))
    assert (world.alerts(), {status for status, _ in world.hunts()}) == ([], {"no_change"})
    assert len(world.hunts()) <= 3  # for the first rise, and once for each case's step
    [series] = world.service.get("/history", project="mine", case="time/one").json()["series"]
    assert (series["steps"], series["points"][3]["changed_tools"]) == (
        [3],
        {"driver_version": ["570", "580"]},
    )
    assert {round(point["share_of_limit"], 1) for point in series["points"]} == {0.9}


@pytest.mark.slow
def test_a_step_too_small_for_one_night_is_found_in_the_history(world, monkeypatch):
    monkeypatch.setattr("tests.world.NOISE", 0.012)
    world.measure(*world.pushes(12))
    culprit = world.push(one=1.021)
    for revision in (culprit, *world.pushes(10)):
        world.service.submit(revision, targets=[H100.label])
        monkeypatch.setattr("tests.world.NOISE", 0.012)
        world.work(jobs=1)
        monkeypatch.setattr("tests.world.NOISE", 0.001)  # as a hunt's added rounds would make it
        world.work()
    assert world.alerts() == [("slowdown", "open", [culprit])]


def test_results_may_arrive_in_any_order(world):
    good, culprit, bad, cured = (
        world.push(),
        world.push(fault="a"),
        world.push(),
        world.push(fault=""),
    )
    world.measure(bad)
    assert world.alerts() == [("finding", "open", [])]
    world.measure(good)
    assert world.alerts() == [("finding", "open", [culprit])]
    world.measure(cured, culprit)
    assert world.alerts() == [("finding", "fixed", [culprit])]
    [series] = world.service.get("/history", project="mine", case="time/one").json()["series"]
    assert [point["revision"] for point in series["points"]] == [good, culprit, bad, cured]


def test_a_branch_is_judged_against_its_merge_base_and_its_merge_is_the_culprit(world):
    fork = world.push()
    world.git("switch", "--create", "topic")
    world.push(fault="a", one=1.1)
    world.git("switch", "main")
    world.repo.commit("Elsewhere")
    number = world.measure("topic")
    assert [job["revision"] for job in world.jobs][1:] == [fork]
    verdict = world.service.get(f"/runs/{number}/verdict").json()
    assert (verdict["verdict"], verdict["alternated"], verdict["base"]["revision"]) == (
        "worse",
        True,
        fork,
    )
    assert [case["verdict"] for case in verdict["cases"]] == ["slower", "same"]
    assert (len(verdict["new_findings"]), world.alerts()) == (1, [])

    world.git("merge", "--no-ff", "--no-gpg-sign", "--message=Merge", "topic")
    merge = world.git("rev-parse", "HEAD")
    world.measure(world.push())
    assert world.alerts() == [("finding", "open", [merge]), ("slowdown", "open", [merge])]
    triage(world, "false_alarm")
    assert world.service.get(f"/runs/{number}/verdict").json()["new_findings"] == []


def test_a_force_push_closes_what_it_removes_and_hides_nothing_new(world):
    world.measure(root := world.push(), gone := world.push(fault="a", one=1.1))
    world.git("reset", "--hard", root)
    world.git("reflog", "expire", "--expire=now", "--all")
    world.git("gc", "--prune=now", "--quiet")
    world.measure(other := world.push("Instead", two=1.1))
    assert world.alerts() == [
        ("finding", "fixed", [gone]),
        ("slowdown", "fixed", [gone]),
        ("slowdown", "open", [other]),
    ]
    assert [world.service.http.get(path).status_code for path in ("/", "/runs/2")] == [200, 200]


def test_a_suppression_covers_the_cases_seen_and_ends_with_its_fault(either_database, world):
    world.measure(world.push(), world.push(fault="a"))
    triage(world, "false_alarm")
    world.measure(world.push(), world.push(fault="z"))  # the same fault, reworded
    assert world.alerts("state") == [("false_alarm",)]
    spreading, _ = world.push(failing=[0, 1]), world.push()
    world.measure("main")
    title = "Illegal read of 4 bytes, z.cu:3, spreads to cast/int32>int32"
    assert world.alerts("title", "state", "commits")[1:] == [(title, "open", [spreading])]
    world.measure(world.push(failing=[0]))
    assert world.alerts("state") == [("false_alarm",), ("fixed",)]
    world.measure(world.push(fault=""), world.push(fault="a"))
    assert world.alerts("state") == [("fixed",), ("fixed",), ("open",)]


def test_a_case_that_is_no_longer_run_is_an_alert_until_it_is_back(world):
    world.measure(world.push(), world.push(dropped=True), world.push())
    assert world.alerts("title", "state") == [("quick no longer runs time/two", "open")]
    assert "not checked" in world.service.http.get("/").text
    world.measure(world.push(dropped=False))
    assert world.alerts("state") == [("fixed",)]
    world.measure(world.push(dropped=True), compare=True, accept=["time/two"])
    assert len(world.alerts()) == 1


def start_hunt(world, good, **fields):
    request = {"project": "mine", "good": good, "bad": "main", "target": "H100", **fields}
    return world.service.post("/hunts", request, "submit")


@pytest.mark.slow
def test_a_hunt_survives_a_restart_of_the_service(world):
    good, _, slow, _, faulty, _ = (
        world.push(**change) for change in ({}, {}, {"one": 1.1}, {}, {"fault": "a"}, {})
    )
    assert start_hunt(world, good).status_code == 202
    world.work(jobs=5)
    world.service.process.kill()
    with serving() as world.service:
        world.work()
        assert world.hunts() == [("culprit", [slow, faulty])]


def test_a_hunt_can_find_nothing_run_out_or_be_cancelled(world):
    good = world.pushes(9)[0]
    start_hunt(world, good)
    world.work()
    world.push(fault="a")
    start_hunt(world, good, budget=5)
    world.work()
    start_hunt(world, good)
    world.service.post("/hunts/3/cancel", None, "submit")
    world.work()
    assert world.hunts() == [("no_change", []), ("inconclusive", []), ("cancelled", [])]
    assert len(world.jobs) == 2 + 5
    assert start_hunt(world, "main", bad=good).json()["detail"][0]["loc"] == ["body", "good"]


def test_two_targets_are_compared_only_on_request(world):
    world.measure("main")
    world.service.finish("main")
    query = {"project": "mine", "base": "main", "head": "main", "target": "H100"}
    assert world.service.get("/compare", **query).json()["base"]["target"] == H100.label
    assert (
        world.service.get("/compare", **query, base_target="host").json()["base"]["target"]
        == "host"
    )


def test_a_gap_that_is_expected_is_not_raised_each_night(world):
    world.measure(world.push(unchecked=True))
    triage(world, "expected")
    world.measure(world.push())
    assert world.alerts("state") == [("expected",)]
    world.measure(world.push(unchecked=False), world.push(unchecked=True))
    assert world.alerts("state") == [("fixed",), ("open",)]
