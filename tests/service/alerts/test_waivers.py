"""A deliberate change, from its pull request's gate to its merge."""

import pytest

from tests.subjects import copyhunt
from tests.world import H100


@pytest.fixture
def topic(world):
    """Main has been run, and a branch is checked out."""
    world.measure(world.push())
    world.git("switch", "--create", "topic")


def gate(world, **fields):
    return verdict_of(world, world.measure("topic", **fields))


def verdict_of(world, number):
    return world.service.get(f"/runs/{number}/verdict").json()


def waive(world, shown, **fields):
    request = {"note": "It fixes a race", **fields}
    return world.service.post(f"/runs/{shown['head']['id']}/waivers", request, "submit")


def merge(world, *options):
    world.git("switch", "main")
    world.git("merge", "--no-commit", *options, "topic")
    world.measure(world.push("Merge"), world.push())


@pytest.mark.usefixtures("either_database", "topic")
def test_a_waiver_covers_only_the_cases_and_the_size_that_were_shown(world):
    world.push(one=1.05)
    shown = gate(world)
    assert (shown["verdict"], shown["can_be_waived"]) == ("worse", True)
    assert waive(world, shown).json()["author"] == "submit"
    again = verdict_of(world, shown["head"]["id"])
    assert (again["verdict"], again["waived_cases"]) == ("passed", ["time/one"])
    assert "by submit: It fixes a race" in [item["text"] for item in again["news"]]

    later = [{}, {"one": 1.1}, {"one": 1.05, "two": 1.05}, {"two": 1, "fault": "a"}]
    verdicts = [world.push(**change) and gate(world) for change in later]
    assert [each["verdict"] for each in verdicts] == ["passed", "worse", "worse", "worse"]
    assert waive(world, verdicts[-1]).status_code == 409

    world.git("switch", "--force-create", "topic2", "main")
    another = world.measure(world.push("Another pull request", one=1.05))
    assert verdict_of(world, another)["verdict"] == "worse"


@pytest.mark.usefixtures("topic")
@pytest.mark.parametrize("how", ["--no-ff", "--squash", "--ff-only"])
def test_the_merge_of_a_waived_slowdown_raises_no_alert_and_the_next_one_does(world, how):
    world.push(one=1.05)
    waive(world, gate(world)).raise_for_status()
    merge(world, how)
    assert world.alerts() == []
    world.measure(*world.pushes(3), culprit := world.push(one=1.1))
    assert world.alerts() == [("slowdown", "open", [culprit])]


@pytest.mark.usefixtures("topic")
def test_an_open_pull_requests_waiver_does_not_hide_anothers_slowdown(world):
    world.push(one=1.05)
    waive(world, gate(world)).raise_for_status()
    world.git("switch", "main")
    (world.repo.path / "state.json").write_text('{"one": 1.05}')
    world.git("commit", "--all", "--no-gpg-sign", "--message=By someone else")
    world.measure("main")
    assert world.alerts("kind", "state") == [("slowdown", "open")]


@pytest.mark.usefixtures("topic")
def test_a_reviewer_accepts_a_gap_and_can_take_that_back(world):
    world.push(dropped=True)
    shown = gate(world)
    assert waive(world, shown, cases=["time/one"]).status_code == 409
    assert waive(world, shown, note=" ").status_code == 422
    number = waive(world, shown).json()["id"]
    assert (shown["verdict"], gate(world)["verdict"]) == ("not_checked", "passed")
    headers = {"Authorization": f"Bearer {world.service.tokens['submit']}"}
    world.service.http.delete(f"/api/v1/waivers/{number}", headers=headers).raise_for_status()
    assert gate(world)["verdict"] == "not_checked"
    waive(world, shown).raise_for_status()
    merge(world, "--no-ff")
    assert world.alerts() == []


@pytest.mark.usefixtures("topic")
def test_the_option_holds_for_its_own_run_and_for_the_merge(world):
    world.push(one=1.05)
    verdicts = [gate(world, waive=globs)["verdict"] for globs in (["time/two"], ["time/o*"], [])]
    assert verdicts == ["worse", "passed", "worse"]
    merge(world, "--no-ff")
    assert world.alerts() == []


@pytest.mark.usefixtures("topic")
def test_a_new_push_cancels_the_waiting_job_of_its_own_branch_alone(world):
    def submit(revision):
        [number] = world.service.submit(revision, targets=[H100.label])
        return number

    numbers = [submit(world.push()), submit(world.push())]
    world.git("switch", "--create", "stacked")
    numbers.append(submit(world.push()))
    world.git("switch", "main")
    numbers += [submit(world.push()), submit(world.push())]
    runs = [world.service.get(f"/runs/{number}").json() for number in numbers]
    assert [run["status"] for run in runs] == ["cancelled", *["queued"] * 4]
    assert runs[0]["error"].startswith("topic has moved on")


SCALE = """
[subject]
arrays = "numpy"
[[operators]]
name = "scale"
entry = "ops:scale"
reference = "references:scale"
args.x = { shape = ["n"], dtype = "float32" }
"""


@pytest.mark.slow
@pytest.mark.needs("g++")
def test_a_new_formula_passes_only_if_it_is_waived_and_agrees_with_its_new_reference(repo):
    def commit(kernel, reference):
        files = {"ops.py": kernel, "references.py": reference}
        texts = {name: f"def scale(x):\n    return x * {k}\n" for name, k in files.items()}
        return repo.commit(config=SCALE, files=texts)

    def compare(head, *options):
        where = ("--repo", repo.path, "--device", "host", "--suite", "smoke", "--rounds", 0)
        return copyhunt("compare", base, head, *where, *options)

    base, changed, botched = commit(2, 2), commit(4, 4), commit(8, 4)
    assert compare(changed).returncode == 1
    waived = compare(changed, "--waive", "scale/*")
    assert waived.returncode == 0, waived.stdout
    assert "--waive scale/*" in waived.stdout
    assert compare(botched, "--waive", "scale/*").returncode == 1
