"""The client, and the parts of the API that scripts lean on."""

import re
from concurrent.futures import ThreadPoolExecutor, wait

import pandas as pd
import pytest

from copyhunt import client as module
from copyhunt.client import Client, RefusedError
from copyhunt.service.store.models import Project
from tests.service.jobs.test_importing import send
from tests.test_docs import missing, page


@pytest.fixture
def client(service):
    return Client(service.url, service.tokens["submit"])


def frames_of(client):
    listed = (client.results, client.runs, client.alerts, client.hunts)
    return [*(method("mine") for method in listed), client.history("mine", "time/one")]


def test_the_manuals_script(world, service, tmp_path, monkeypatch, capsys):
    with service.database.writing() as session:
        session.get_one(Project, 1).name = "mycopy"
    old, new = world.push(), world.push(fault="a")
    monkeypatch.setenv("COPYHUNT_SERVER", service.url)
    monkeypatch.setenv("COPYHUNT_TOKEN", service.tokens["submit"])
    monkeypatch.chdir(tmp_path)
    script, shown = re.findall(r"```\w+\n(.*?)```", page("client"), re.DOTALL)
    with ThreadPoolExecutor() as threads:
        running = threads.submit(exec, script, {})
        while wait([running], timeout=0.2).not_done:
            world.work()
    running.result()
    assert capsys.readouterr().out == shown
    assert f'"x":["{old}","{new}"]' in (tmp_path / "history.html").read_text()
    methods = [name for name in vars(Client) if not name.startswith("_")]
    assert missing([*methods, *module.__all__[1:]], page("client")) == []


def test_from_a_fault_to_its_hunt_and_its_triage(world, client):
    empty = frames_of(client)
    good, culprit = world.push(), world.push(fault="a")
    run = world.measure(good, world.push())

    result = client.comparison("mine", good, "main")
    assert (result.verdict, list(result.findings["change"])) == ("worse", ["new"])
    assert client.compare("mine", good, "main").attrs == {"verdict": "worse"}
    assert list(client.findings(run)["fingerprint"]) == ["a"]
    hunt = client.hunt("mine", good, "main", target="H100", cases="cast/*")
    world.work()
    assert client.wait_for_hunt(hunt)["commits"] == [culprit]
    alert = client.triage(client.alerts("mine")["id"][0], "acknowledged", "Mine")
    assert (alert["state"], type(alert["notes"][-1]["at"])) == ("acknowledged", pd.Timestamp)

    nothing = client.wait(1)  # which has no base
    assert nothing.verdict == "not_checked"
    empty += [nothing.cases, nothing.findings]
    for blank, full in zip(empty, [*frames_of(client), result.cases, result.findings], strict=True):
        assert (len(blank), len(full) > 0, set(blank)) == (0, True, set(full))
        for frame in (blank, full):
            assert all(str(frame[name].dt.tz) == "UTC" for name in frame if name.endswith("_at"))


def test_mistakes_are_named(client):
    with pytest.raises(TypeError, match="tagret"):
        client.compare("mine", "main", "main", tagret="H100")
    with pytest.raises(RefusedError, match="bugdet"):
        client.hunt("mine", "main~", "main", bugdet=3)
    with pytest.raises(TimeoutError, match="run 1 is queued: no runner has been seen"):
        client.wait(*client.submit("mine", "main", targets="V100"), timeout=0)


def test_a_case_is_a_glob(either_database, service, client):
    names = ["Copy/a", "copy/a", "copy/ab", "copy/b", "odd[1]", "100%\\"]
    send(service, "name,value,unit\n" + "".join(f"{name},1,ms\n" for name in names))
    for glob, expected in {
        "copy/*": names[1:4],
        "copy/a": ["copy/a"],
        "*/[b-z]": ["copy/b"],
        "odd[1]": ["odd[1]"],
        "100%\\": ["100%\\"],
        "c_py/*": [],
    }.items():
        assert list(client.results("mine", glob)["case"]) == expected, glob
    [row] = service.get("/results", project="mine", case="*/[b-z]", limit=1).json()["results"]
    assert row["case"] == "copy/b"


def test_rows_have_their_branch_tags_and_spread(world, service, client):
    first = world.push()
    world.git("tag", "v1")
    world.git("tag", "--annotate", "--message=Stable", "stable")
    world.git("switch", "--create", "topic")
    for value in (100, 102):
        send(service, f"name,value,unit\ncopy,{value},ms\n", first)
    send(service, "name,value,unit\ncopy,1,ms\n", world.push())
    rows = service.get("/results", project="mine").json()["results"]
    assert [(row["branch"], row["tags"], row["spread"]) for row in rows] == [
        ("main", "stable v1", pytest.approx(0.014, abs=1e-4)),
        ("topic", "", None),
    ]


def test_projects_are_listed_without_their_credentials(service, client):
    with service.database.writing() as session:
        session.get_one(Project, 1).repository = "https://me:secret@127.0.0.1/mine"
    assert client.projects()[["name", "repository"]].to_numpy().tolist() == [
        ["mine", "https://127.0.0.1/mine"]
    ]


def test_a_large_body_and_an_absent_store_are_refused_in_the_usual_shape(service):
    large = service.post("/runs", {"project": "x" * 100_000}, "submit")
    with service.database.engine.begin() as connection:
        connection.exec_driver_sql("ALTER TABLE projects RENAME TO away")
    for answer, status in ((large, 413), (service.get("/projects"), 503)):
        [problem] = answer.json()["detail"]
        assert (answer.status_code, set(problem)) == (status, {"loc", "msg"})
