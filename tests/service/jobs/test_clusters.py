"""Hosts that lose a GPU, share a home, or come and go under new names."""

import os
import threading
import time
from datetime import timedelta
from types import SimpleNamespace

import psutil
import pytest
from sqlalchemy import update

from copyhunt.cli.night_locks import turn_at_the_store
from copyhunt.model.job import PROTOCOL, Equipment
from copyhunt.model.report import HOST, Target
from copyhunt.service.jobs.fleet import note_runner
from copyhunt.service.projects.projects import add_project, project_named
from copyhunt.service.store.database import open_database
from copyhunt.service.store.models import Runner, now
from copyhunt.service.store.sqlite_files import StoreInUseError
from copyhunt.support.file_systems import network_file_system
from copyhunt.support.plain import to_plain
from tests.serving import serving
from tests.subjects import copyhunt_json
from tests.world import H100

V100 = Target("Tesla V100-SXM2-16GB", "sm_70", "sm_70")
ANY_DEVICE = '[subject]\nentry = "mycopy:foreach_copy"\n'


def night(service, *targets, **fields):
    request = {"host": "gpu1", "targets": to_plain(targets), **fields}
    assert service.post("/nights/start", request, "runner").status_code == 200


def host_alerts(service):
    alerts = service.get("/alerts", state="open").json()["alerts"]
    return [alert["title"] for alert in alerts if alert["project"] is None]


def test_a_host_that_comes_without_its_gpu_raises_an_alert_until_it_is_back(service, repo):
    repo.commit(config=ANY_DEVICE)
    night(service, V100, H100)
    assert host_alerts(service) == []
    for _ in range(2):
        night(service, H100)
    [title] = host_alerts(service)
    assert title.startswith(f"gpu1 has lost its {V100.label}")
    night(service, HOST)
    assert len(host_alerts(service)) == 2
    digest = service.post("/nights/end", {"host": "gpu1"}, "runner").json()
    lost = [alert for alert in digest["alerts"] if alert["target"] == "gpu1"]
    assert [(a["kind"], a["new"]) for a in lost] == [("not_checked", False), ("not_checked", True)]
    night(service, V100, H100)
    assert host_alerts(service) == []


def test_a_night_with_a_broken_driver_raises_an_alert(service, gpu_host, monkeypatch):
    monkeypatch.setenv("COPYHUNT_TOKEN", service.tokens["runner"])
    gpu_host.has(init_error=803)
    copyhunt_json("nightly", "--server", service.url, status=3)
    [title] = host_alerts(service)
    assert "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH" in title
    assert service.get("/runs").json()["runs"] == []
    night(service, V100, host=title.split()[0])
    assert host_alerts(service) == []


def test_asking_for_a_gpu_that_was_never_there_raises_no_alert(service, gpu_host, monkeypatch):
    monkeypatch.setenv("COPYHUNT_TOKEN", service.tokens["runner"])
    copyhunt_json("nightly", "--server", service.url, "--device", "cuda:7", status=2)
    assert host_alerts(service) == []


def test_old_runners_are_forgotten_but_for_the_last_of_each_target(either_database):
    days_ago = {"pod-a": (V100, 30), "pod-b": (V100, 20), "pod-c": (H100, 8), "pod-d": (H100, 3)}
    days_ago["pod-e"] = (H100, 0)
    with open_database().writing() as session:
        for name, (target, days) in days_ago.items():
            note_runner(session, name, target, Equipment(), PROTOCOL)
            seen_at = now() - timedelta(days=days)
            session.execute(update(Runner).filter_by(name=name).values(seen_at=seen_at))
    with serving() as service:
        names = [runner["name"] for runner in service.get("/runners").json()["runners"]]
        metrics = service.http.get("/metrics").text
    assert names == ["pod-b", "pod-d", "pod-e"]
    assert metrics.count("copyhunt_runner_last_seen_seconds{") == 3
    assert 'copyhunt_pending_jobs_by_architecture{architecture="sm_70"} 0' in metrics


def mount(monkeypatch, kinds):
    mounts = [SimpleNamespace(mountpoint=str(at), fstype=kind) for at, kind in kinds.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)


def test_the_innermost_mount_decides(monkeypatch, tmp_path):
    mount(monkeypatch, {"/": "ext4", tmp_path / "home": "nfs4", tmp_path / "home/ssd": "xfs"})
    (tmp_path / "link").symlink_to(tmp_path / "home")
    places = ("home/me/db", "link/db", "home/ssd/db", "homework/db")
    assert [network_file_system(tmp_path / at) for at in places] == ["nfs4", "nfs4", None, None]


def on_machine(monkeypatch, name):
    monkeypatch.setattr("platform.node", lambda: name)


def test_a_store_on_a_network_file_system_serves_one_machine_at_a_time(repo, home, monkeypatch):
    mount(monkeypatch, {home: "lustre"})
    on_machine(monkeypatch, "node1")
    first, beside_it = open_database(), open_database()
    with first.writing() as session:
        add_project(session, "mine", str(repo.path))
    on_machine(monkeypatch, "node2")
    for still_open in (first, beside_it):
        with pytest.raises(StoreInUseError, match=r"node1 has .* give every host --server"):
            open_database()
        still_open.close()
    with open_database().reading() as session:
        assert project_named(session, "mine").name == "mine"


def test_a_machine_that_was_killed_does_not_keep_the_store_for_ever(home, monkeypatch):
    mount(monkeypatch, {home: "nfs"})
    open_database().close()
    (mark := home / "copyhunt.db-users" / "node1@0").touch()
    with pytest.raises(StoreInUseError):
        open_database()
    os.utime(mark, (time.time() - 301,) * 2)
    open_database().close()
    assert list(mark.parent.iterdir()) == []


def test_a_night_waits_for_its_turn_only_on_a_network_file_system(home, monkeypatch):
    on_machine(monkeypatch, "node1")
    with turn_at_the_store(time.monotonic()):
        on_machine(monkeypatch, "node2")
        open_database().close()
    mount(monkeypatch, {home: "nfs"})
    threading.Timer(0.2, open_database().close).start()
    on_machine(monkeypatch, "node1")
    with pytest.raises(StoreInUseError), turn_at_the_store(time.monotonic()):
        pass
    with turn_at_the_store(time.monotonic() + 60):
        assert [m.name.partition("@")[0] for m in home.glob("*-users/*")] == ["node1"]
