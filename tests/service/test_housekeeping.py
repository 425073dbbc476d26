"""What is deleted on request, and what stays."""

import os
from dataclasses import replace
from datetime import timedelta
from random import Random

import pytest
from sqlalchemy import func, select, update

from copyhunt.home import cache_folder
from copyhunt.service.api.tokens import create_token
from copyhunt.service.store.models import Base, Run, now
from tests.subjects import CORRECT, FEW_CASES, Repo, copyhunt, copyhunt_json
from tests.world import World

on_both_databases = pytest.mark.usefixtures("either_database")


def delete(service, number):
    headers = {"Authorization": f"Bearer {service.tokens['admin']}"}
    return service.http.delete(f"/api/v1/runs/{number}", headers=headers)


def row_counts(service):
    with service.database.reading() as session:
        tables = Base.metadata.sorted_tables
        counts = {t.name: session.scalar(select(func.count()).select_from(t)) for t in tables}
    return {name: count for name, count in counts.items() if count}


def make_old(service):
    with service.database.writing() as session:
        session.execute(update(Run).values(finished_at=now() - timedelta(days=100)))


@on_both_databases
def test_a_run_whose_log_holds_a_secret_can_be_deleted(service, home):
    number = service.finish("main", log="the dummy secret is swordfish")
    [waiting] = service.submit()
    assert [delete(service, each).status_code for each in (waiting, number, number)] == [
        409,
        204,
        404,
    ]
    assert not [file for file in home.glob("copyhunt.db*") if b"swordfish" in file.read_bytes()]


@on_both_databases
def test_alerts_and_hunts_outlive_every_run_that_they_rest_on(world):
    world.measure(world.push(), culprit := world.push(fault="a", one=1.1))
    for run in world.service.get("/runs").json()["runs"]:
        delete(world.service, run["id"]).raise_for_status()
        for path in ("/", "/alerts/1", "/alerts/2", "/hunts/1", "/hunts/2", "/api/v1/hunts/2"):
            assert world.service.http.get(path).status_code == 200, path
    assert world.alerts() == [("finding", "open", [culprit]), ("slowdown", "open", [culprit])]
    world.measure(world.push(fault="", one=1))
    assert world.alerts("state") == [("fixed",)] * 2


@on_both_databases
def test_removing_a_project_leaves_no_row_of_it(world, tmp_path, home):
    service = world.service
    (other := Repo(tmp_path / "other")).commit()
    service.add_project(other, "other")
    service.post("/runs", {"project": "other", "revision": "main", "targets": ["V100"]}, "submit")
    before = row_counts(service)
    world.packages = {"gears": "1.0"}
    world.measure(world.push("Dummy secret"), world.push(fault="a"))
    service.post("/alerts/1/triage", {"note": "Dummy secret"}, "submit")
    world.git("switch", "--create", "topic")
    world.measure(world.push(one=1.1), waive=["time/*"])
    service.post(
        "/nights/start",
        {"host": "a/mine", "targets": [{"name": "host"}], "project": "mine"},
        "runner",
    )
    with service.database.writing() as session:
        token = create_token(session, "read", "limited", ["mine"])

    assert "--yes" in copyhunt("project", "remove", "mine").stderr
    copyhunt_json("project", "remove", "mine", "--yes")
    left = {"projects": 1, "tokens": before["tokens"] + 1, "runners": 1}
    assert row_counts(service) == before | left
    assert not [file for file in home.glob("copyhunt.db*") if b"Dummy secret" in file.read_bytes()]
    assert service.http.get("/", headers={"Authorization": f"Bearer {token}"}).status_code == 401


@pytest.mark.slow
@pytest.mark.needs("g++")
def test_removing_a_project_leaves_no_file_of_it_but_its_repository(service, repo):
    repo.commit(python=CORRECT, config=FEW_CASES)
    copyhunt_json("project", "set-url", "mine", f"file://{repo.path}")
    service.submit(suite="smoke")
    env = os.environ | {"COPYHUNT_TOKEN": service.tokens["runner"]}
    copyhunt_json("runner", "--server", service.url, "--device", "host", "--drain", env=env)
    kinds = [cache_folder(kind) for kind in ("mirrors", "checkouts", "shared")]
    assert all(any(folder.iterdir()) for folder in kinds[:2])
    copyhunt_json("project", "remove", "mine", "--yes")
    assert [path for folder in kinds for path in folder.iterdir()] == []
    assert (repo.path / "mycopy.py").exists()


def test_a_project_keeps_its_results_under_a_new_name_and_address(world, repo):
    world.measure(world.push())
    repo.path = repo.path.rename(repo.path.with_name("moved"))
    copyhunt_json("project", "set-url", "mine", repo.path)
    copyhunt_json("project", "rename", "mine", "ours")
    world.measure(world.push(), project="ours")
    [series] = world.service.get("/history", project="ours", case="time/one").json()["series"]
    assert len(series["points"]) == 2
    assert copyhunt("project", "set-url", "ours", repo.path / "none").returncode == 2
    assert copyhunt("project", "rename", "ours", "a b").returncode == 2


@on_both_databases
def test_prune_drops_the_runs_of_closed_branches_alone(world):
    world.measure(world.push())
    numbers = {}
    for name in ("open", "deleted", "merged", "recent"):
        world.git("switch", "--create", name, "main")
        (world.repo.path / name).touch()
        if name == "recent":
            make_old(world.service)
        numbers[name] = world.measure(world.push(name))
    world.git("switch", "main")
    world.git("merge", "--no-ff", "--no-gpg-sign", "--message=Merge", "merged")
    world.git("branch", "--delete", "--force", "deleted", "recent")
    world.measure("main")
    assert copyhunt_json("prune", "--older-than", 30) == {"removed_runs": 2, "thinned_runs": 2}
    kept = [name for name, k in numbers.items() if world.service.get(f"/runs/{k}").is_success]
    assert kept == ["open", "recent"]
    assert copyhunt_json("prune", "--older-than", 30) == {"removed_runs": 0, "thinned_runs": 0}


class RealisticWorld(World):
    """Its reports have a build's log, and as many samples as a runner takes."""

    def _report(self, job):
        random = Random(len(self.jobs))

        def sampled(rounds):
            return tuple(
                tuple(own[0] * random.gauss(1, 0.001) for _ in range(25)) for own in rounds
            )

        report = super()._report(job)
        timings = [
            replace(t, call=sampled(t.call), device=sampled(t.device)) for t in report["timings"]
        ]
        log = "".join(f"[{k}/40] compiled {random.getrandbits(96):x}.o\n" for k in range(40))
        return report | {"timings": tuple(timings), "log": log}


@pytest.mark.slow
def test_a_year_of_nights_shrinks_by_half_and_tells_the_same_story(service, repo, home):
    def story():
        paths = ("/alerts", "/hunts", "/hunts/1", "/hunts/2")
        history = service.get("/history", project="mine", case="time/one", limit=1000)
        comparison = service.get("/compare", project="mine", base="main~300", head="main")
        return [each.json() for each in (*map(service.get, paths), history, comparison)]

    world, events = RealisticWorld(service, repo), {100: {"one": 1.1}, 200: {"fault": "a"}}
    for night in range(365):
        service.submit(world.push(**events.get(night, {})), targets=["H100"])
        if night % 20 == 0:
            world.work()
    world.work()
    make_old(service)
    service.database.reclaim_space()
    before, size = story(), (home / "copyhunt.db").stat().st_size
    evidence = service.get(f"/runs/{before[0]['alerts'][0]['run']}").json()
    copyhunt_json("prune", "--older-than", 30)
    assert (home / "copyhunt.db").stat().st_size <= size / 2
    assert story() == before
    assert len(before[4]["series"][0]["points"]) == 365
    assert service.get(f"/runs/{evidence['id']}").json() == evidence
    assert "were pruned" in service.http.get("/runs/1").text
