"""`copyhunt nightly` as cron runs it, and the messages that come of it."""

import json
import os
import platform
import shlex
import subprocess
import time
from datetime import timedelta

import pytest
from sqlalchemy import update

from copyhunt.cli.night_locks import night_lock
from copyhunt.service.store.models import Night, now
from copyhunt.support.plain import to_plain
from tests.paths import ROOT
from tests.serving import serving
from tests.subjects import (
    CONFIG,
    CORRECT,
    FEW_CASES,
    GUARDED,
    NATIVE,
    NATIVE_CONFIG,
    OVER_READING,
    copyhunt,
    copyhunt_json,
)
from tests.world import H100, World


@pytest.mark.needs("g++")
@pytest.mark.slow
def test_two_nights_under_a_bare_environment_name_the_culprit_once(repo, home, webhook, tmp_path):
    few_lengths = 'skip = ["[!lf]*", "l[!e]*", "length/[0-9][0-9][0-9]*"]\n'
    repo.commit(python=NATIVE, cpp=GUARDED, config=NATIVE_CONFIG + few_lengths)
    copyhunt_json("project", "add", "mine", repo.path.as_uri())
    (home / "settings.env").write_text(f"# Alerts\nCOPYHUNT_NOTIFY={webhook.address}\n")
    line = copyhunt("nightly", "--device", "host", "--print-crontab").stdout
    assert webhook.address not in line

    def night():
        command = shlex.split(line.removeprefix("0 2 * * * ").replace(r"\%", "%"))
        result = subprocess.run(
            ["env", "-i", *command, "--json"], cwd=tmp_path, capture_output=True, text=True
        )
        return result.returncode, json.loads(result.stdout)

    status, first = night()
    assert (status, first["runs"][0]["outcome"], first["alerts"]) == (0, "clean", [])
    repo.commit(), repo.commit()
    culprit = repo.commit("Drop a guard", cpp=OVER_READING)
    repo.commit(), repo.commit()
    webhook.failures_left = 1
    status, second = night()
    assert (status, [(a["commits"], a["new"]) for a in second["alerts"]]) == (
        1,
        [([culprit], True)],
    )
    assert night()[1]["runs"] == second["runs"]
    [message] = webhook.messages
    assert f"Culprit: {culprit} Drop a guard" in message["message"]
    assert "Illegal read of 4 bytes, copy.cpp:3" in message["message"]


def test_two_nights_of_one_host_never_overlap_but_those_of_two_hosts_do():
    with night_lock(f"{platform.node()}/host"):
        assert copyhunt_json("nightly", "--device", "host")["overlapped"]
    with night_lock("another-node/host"):
        assert "no project" in copyhunt_json("nightly", "--device", "host", status=2)["error"]


def test_a_command_too_long_for_cron_goes_into_a_script(monkeypatch, tmp_path):
    modules = [f"/opt/modules/compiler {number}/100%/bin" for number in range(50)]
    monkeypatch.setenv("PATH", os.pathsep.join([*modules, os.environ["PATH"]]))
    line = copyhunt("nightly", "--device", "host", "--print-crontab").stdout
    assert len(line) < 998
    command = ["/bin/sh", "-c", line.removeprefix("0 2 * * * ")]
    night = subprocess.run(command, env={}, cwd=tmp_path, capture_output=True, text=True)
    assert (night.returncode, "no project to watch" in night.stderr) == (2, True)


def test_a_tip_is_run_again_only_when_the_next_night_is_near(repo):
    repo.commit(python=CORRECT, config=FEW_CASES)
    copyhunt_json("project", "add", "mine", repo.path)
    night = ("nightly", "--device", "host", "--suite", "smoke")
    assert "not run again" not in copyhunt(*night).stdout
    assert "(not run again, since run 1 is recent)" in copyhunt(*night).stdout
    assert "not run again" not in copyhunt(*night, "--every", 0.0001).stdout


@pytest.mark.slow
def test_a_night_stops_at_its_deadline_and_says_what_went_unchecked(repo):
    repo.commit(python=f"import time{CORRECT}    time.sleep(600)", config=CONFIG)
    copyhunt_json("project", "add", "mine", repo.path)
    digest = copyhunt_json("nightly", "--hours", 0.001, status=3)
    assert (digest["finished"], digest["runs"][0]["status"]) == (False, "queued")
    assert [alert["kind"] for alert in digest["alerts"]] == ["not_checked"]


@pytest.mark.needs("systemd-analyze")
def test_the_timer_is_valid(tmp_path):
    service, timer = copyhunt("nightly", "--project", 'a "b" 5%', "--print-systemd").stdout.split(
        "\n\n# "
    )
    assert "loginctl enable-linger" in service
    paths = [tmp_path / f"copyhunt-nightly.{kind}" for kind in ("service", "timer")]
    paths[0].write_text(service), paths[1].write_text(f"# {timer}")
    result = subprocess.run(
        ["systemd-analyze", "verify", *paths], cwd=ROOT, capture_output=True, text=True
    )
    assert (result.returncode, "copyhunt-nightly" in result.stderr) == (0, False)


def start_night(service, **fields):
    request = {"host": "gpu1", "targets": [to_plain(H100)], **fields}
    return [run["id"] for run in service.post("/nights/start", request, "runner").json()["runs"]]


@pytest.mark.slow
def test_silence_raises_an_alert(repo, webhook):
    repo.commit(config='[subject]\nentry = "a:b"')
    with serving(
        COPYHUNT_NOTIFY=webhook.address, COPYHUNT_PUBLIC_URL="https://hunt.example"
    ) as service:
        service.add_project(repo)
        world = World(service, repo)
        assert start_night(service) == start_night(service, host="gpu2") == [1]
        world.work()
        with service.database.writing() as session:
            session.execute(
                update(Night).filter_by(host="gpu1").values(overdue_at=now() - timedelta(hours=1))
            )
        deadline = time.monotonic() + 60
        while not webhook.messages and time.monotonic() < deadline:
            time.sleep(0.2)
        assert "gpu1 has missed its night" in webhook.messages[0]["message"]
        assert "https://hunt.example/" in webhook.messages[0]["message"]
        assert "gpu1 has missed its night" in service.http.get("/").text

        repo.path.rename(repo.path.with_name("gone"))
        assert start_night(service) == []
        service.post("/nights/end", {"host": "gpu1"}, "runner")
        assert world.alerts("kind", "state") == [("missed_night", "fixed"), ("not_checked", "open")]


def test_a_bad_address_is_refused_without_being_shown(monkeypatch):
    monkeypatch.setenv("COPYHUNT_NOTIFY", "nonsense://secret")
    error = copyhunt("serve", "--port", "0").stderr
    assert ("COPYHUNT_NOTIFY" in error, "secret" in error) == (True, False)
