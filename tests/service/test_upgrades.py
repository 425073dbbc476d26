"""Real upgrades between real nights, and hunts through releases on a service's runners."""

import os
import shlex

import pytest

from tests.serving import serving
from tests.subjects import copyhunt, copyhunt_json
from tests.wheels import (
    FILES,
    OPERATOR,
    RAISING,
    RIGHT,
    SLOW,
    SUBJECT,
    WRONG,
    UsersEnvironment,
    write_wheel,
)

FEW_CASES = 'skip = ["double/[lmv]*", "double/size/n=??*"]\n'


@pytest.mark.needs("g++")
def test_each_bad_upgrade_is_one_alert_whose_command_names_the_release(
    repo, wheels, tmp_path, monkeypatch, webhook
):
    monkeypatch.setenv("COPYHUNT_NOTIFY", webhook.address)
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheels))
    for version, code in {"1.0": RIGHT, "1.1": SLOW, "1.2": RAISING}.items():
        write_wheel(wheels, version, code)
    user = UsersEnvironment(tmp_path / "venv", wheels)
    repo.commit(config=f'{SUBJECT}python = "{user.python}"\n{FEW_CASES}{OPERATOR}', files=FILES)
    copyhunt_json("project", "add", "mine", repo.path)

    def night_with(version):
        user.install(version)
        repo.commit()
        night = copyhunt("nightly", "--device", "host", "--suite", "smoke")
        return night.returncode, night.stdout.partition("NEW alert")[2]

    assert night_with("1.0") == (0, "")
    for old, new, symptom in (("1.0", "1.1", "times slower"), ("1.1", "1.2", "Error in double")):
        status, news = night_with(new)
        assert (status, "NEW alert" in news, symptom in news) == (1, False, True)
        assert f"the environment changed: gears {old} → {new}" in news
        command = news.partition("To name the release: copyhunt ")[2].strip()
        assert command in webhook.messages[-1]["message"]
        hunt = copyhunt_json(*shlex.split(command), status=1, cwd=tmp_path)
        assert (hunt["status"], hunt["versions"], hunt["commits"]) == ("culprit", [new], [])
    assert len(webhook.messages) == 2


def test_only_an_admin_makes_a_runner_install_a_package(repo, wheels):
    write_wheel(wheels, "1.0"), write_wheel(wheels, "1.1", WRONG)
    repo.commit(config=SUBJECT + OPERATOR, files=FILES)
    request = {"project": "mine", "good": "1.0", "bad": "1.1", "package": "gears", "suite": "smoke"}
    request |= {"find_links": str(wheels), "cases": ["double/size/n=4/*"]}
    with serving() as service:
        service.add_project(repo)
        assert service.post("/hunts", request, "submit").status_code == 403
        run = {"project": "mine", "revision": "main", "package": "gears"}
        assert service.post("/runs", run, "submit").status_code == 422
        for field, text in (("package", "--pre"), ("bad", "1.1 -e ."), ("find_links", "--pre")):
            refusal = service.post("/hunts", request | {field: text}, "admin")
            assert (refusal.status_code, refusal.json()["detail"][0]["loc"][-1]) == (422, field)
        assert service.get("/runs").json()["runs"] == []

        assert service.post("/hunts", request, "admin").status_code == 202
        env = os.environ | {"COPYHUNT_TOKEN": service.tokens["runner"]}
        copyhunt_json("runner", "--server", service.url, "--device", "host", "--drain", env=env)
        hunt = service.get("/hunts/1").json()
        assert (hunt["status"], hunt["package"], hunt["versions"]) == ("culprit", "gears", ["1.1"])
        assert service.get("/alerts").json()["alerts"] == []
        assert "Culprit" in service.http.get("/hunts/1").text
        for path in ("/hunts", "/runs", "/runs/2", "/compare?head_run=2"):
            assert "gears 1.1" in service.http.get(path).text, path
        assert "gears" not in service.http.get("/").text
