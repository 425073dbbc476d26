"""Hunts that go into merges and submodules, through a real service with a stand-in runner."""

import pytest

from tests.histories import SUBMODULE, History
from tests.world import World


def hunt(world, good, bad, **fields):
    request = {"project": "mine", "good": good, "bad": bad, "target": "H100", **fields}
    response = world.service.post("/hunts", request, "submit")
    assert response.status_code == 202, response.text
    world.work()
    number = response.json()["id"]
    assert world.service.http.get(f"/hunts/{number}").status_code == 200
    return world.service.get(f"/hunts/{number}").json()


def branch(world, name, *changes):
    """Leaves main checked out. Each commit also adds a file of its own."""
    world.git("checkout", "-b", name)
    commits = []
    for number, change in enumerate(changes):
        (world.repo.path / f"{name}{number}").write_text("x")
        commits.append(world.push(f"{name} {number}", **change))
    world.git("checkout", "main")
    return commits


def merge(world, name, **changes):
    world.git("merge", "--no-ff", "--no-commit", "-X", "theirs", name)
    return world.push(f"Merge {name}", **changes)


class HistoryWorld(World):
    def __init__(self, service, repo, seed, symptom, broken_share=0):
        super().__init__(service, repo)
        self.history, self._symptom = History(seed, repo.path.with_name("project")), symptom
        self.history.plant(1, broken_share)
        repo.path = repo.path.with_name("project")
        service.add_project(repo, "random")

    def state_of(self, revision, pins):
        guilt = self.history.guilt_of(revision, *(pin["commit"] for pin in pins or ()))
        return {"broken": guilt is None} | (self._symptom if guilt else {})

    def blame_a_submodules_commit(self):
        plain = (n for n in self.history.candidates if not n.library and len(n.parents) == 1)
        self.history.guilty = [next(plain)]
        return self.history.guilty[0]

    def hunt(self):
        return hunt(self, self.history.line[0].sha, "main", project="random")


@pytest.mark.usefixtures("either_database")
def test_an_alerts_hunt_goes_into_a_merge(world):
    world.measure(world.push())
    commits = branch(world, "work", {}, {}, {"one": 2}, {})
    merged = merge(world, "work")
    world.measure(world.push())
    assert world.alerts("commits", "within") == [([merged], [commits[2]])]
    [cause] = world.service.get("/hunts/1").json()["causes"]
    assert (cause["commits"], cause["files"]) == ([merged], ["state.json", "work2"])
    assert [(each["commit"], each["author"]) for each in cause["culprits"]] == [
        (commits[2], "copyhunt tests")
    ]
    [slowed] = cause["times"]
    measured = [slowed[key] for key in ("before", "after", "ratio")]
    assert measured == pytest.approx([1e-4, 2e-4, 2], rel=0.01)
    assert cause["command"].startswith(f"copyhunt compare {commits[1][:10]} {commits[2][:10]} ")


def test_two_faults_in_one_merge_get_a_cause_each_and_so_does_the_merge_itself(world):
    good = world.push()
    commits = branch(world, "work", {"fault": "a"}, {}, {"fault": "ab"})
    merged = merge(world, "work", fault="abc")
    causes = hunt(world, good, merged)["causes"]
    assert [(cause["within"], cause["note"]) for cause in causes] == [
        ([commits[0]], None),
        ([commits[2]], None),
        ([], "both parents are good, so the merge itself is to blame"),
    ]


def test_a_merge_is_not_blamed_itself_if_its_other_parent_is_bad(world):
    world.push(fault="a")
    branch(world, "old", {})
    good = world.push(fault="")
    [cause] = hunt(world, good, merge(world, "old", fault="a"))["causes"]
    assert (cause["within"], cause["note"]) == ([], "no commit inside it could be confirmed")


def test_the_outer_answer_stands_when_the_budget_runs_out(world):
    good = world.push()
    branch(world, "work", {}, {"fault": "a"}, {})
    merged = merge(world, "work")
    result = hunt(world, good, merged, budget=5)
    [cause] = result["causes"]
    assert (result["status"], result["commits"], cause["within"]) == ("culprit", [merged], [])
    assert "budget ran out" in cause["note"]


def test_a_good_end_on_another_branch(world):
    fork = world.push()
    commits = branch(world, "work", {}, {"one": 2}, {})
    result = hunt(world, good := world.push(), "work")
    assert (result["status"], result["commits"], result["good"]) == ("culprit", [commits[1]], good)
    assert f"started from {fork[:10]}" in result["reason"]


@pytest.mark.parametrize(
    ("symptom", "cure"), [({"one": 2}, {"one": 1}), ({"fault": "a"}, {"fault": ""})]
)
def test_a_merge_base_that_is_bad_blames_nothing_and_clears_nothing(world, symptom, cure):
    fork = world.push(**symptom)
    branch(world, "work", {}, {})
    result = hunt(world, world.push(**cure), "work")
    assert (result["status"], result["commits"]) == ("inconclusive", [])
    assert f"{fork[:10]} has it too" in result["reason"]


def test_ends_that_differ_are_not_cleared_by_being_near_their_merge_base(world):
    world.push()
    branch(world, "work", {"one": 1.011})
    result = hunt(world, world.push(one=0.989), "work")
    assert (result["status"], result["commits"]) == ("inconclusive", [])


@pytest.mark.parametrize(("seed", "symptom"), [(3, {"fault": "a"}), (4, {"one": 1.5})])
@pytest.mark.slow
def test_a_random_history_through_the_service(service, repo, seed, symptom):
    world = HistoryWorld(service, repo, seed, symptom)
    guilty = world.blame_a_submodules_commit()
    [cause] = world.hunt()["causes"]
    assert (cause["within"], cause["files"]) == ([guilty.sha], [f"{SUBMODULE}/{guilty.name}"])


def test_a_submodule_that_git_cannot_reach_leaves_the_outer_answer(service, repo):
    world = HistoryWorld(service, repo, 3, {"fault": "a"})
    world.blame_a_submodules_commit()
    repo.path.with_name("library").rename(repo.path.with_name("moved"))
    result = world.hunt()
    assert result["status"] == "culprit"
    assert result["causes"][0]["note"].startswith(f"{SUBMODULE} cannot be searched: ")
