"""A limit on the size of files stands in for a full disk."""

import os
import resource
import subprocess

import pytest

from copyhunt.model.report import Timing
from tests.paths import ROOT
from tests.serving import Service
from tests.subjects import CONFIG, CORRECT, command, copyhunt_json

pytestmark = pytest.mark.slow

TIMINGS = tuple(Timing(f"time/{k}", "d", 8, ((1e-3,) * 20,) * 4) for k in range(1000))


def refusal(*arguments, limit=64 << 10, **env):
    """The one line that a command prints when its files cannot grow."""
    result = subprocess.run(
        command(*arguments),
        cwd=ROOT,
        env=os.environ | env | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr.count("\n")) == (3, 1), result.stderr
    return result.stderr


def test_commands_name_the_cause_and_leave_old_files_whole(service, tmp_path):
    service.finish("main", timings=TIMINGS)
    (folder := tmp_path / "files").mkdir()
    rows, backup = folder / "rows.csv", folder / "backup.db"
    rows.write_text("the old rows")
    copyhunt_json("backup", backup)
    before = {path: path.read_bytes() for path in folder.iterdir()}

    export = ("export", "--project", "mine", "--output", rows)
    assert f"cannot write {rows}: File too large" in refusal(*export)
    for limit in (64 << 10, 600 << 10):  # too small for its tables, and for its rows
        line = refusal("backup", folder / "new.db", limit=limit)
        assert f"cannot write {folder / 'new.db'}, as on a full disk" in line
    new_home = {"COPYHUNT_HOME": str(tmp_path / "new")}
    assert "the store cannot be written" in refusal("restore", backup, **new_home)
    assert "(TMPDIR), as on a full disk" in refusal("restore", backup, limit=600 << 10, **new_home)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    assert copyhunt_json("restore", backup, env=os.environ | new_home)["rows"]["timings"] == 1000


def test_the_service_logs_the_cause_and_blames_no_runner(repo, monkeypatch):
    if not hasattr(resource, "prlimit"):
        pytest.skip("another process's limits cannot be set")
    monkeypatch.setenv("COPYHUNT_LEASE_SECONDS", "3")
    repo.commit(python=CORRECT, config=CONFIG)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command("serve", "--port", 0), cwd=ROOT, **pipes) as process:
        try:
            service = Service.of_process(process)
            service.add_project(repo)
            service.submit()
            lease = service.claim()
            unlimited = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (700 << 10, unlimited[1]))
            for _ in range(8):  # each takes until the log's next line, so longer than the lease
                answer = service.report(lease, timings=TIMINGS)
                assert (answer.status_code, "full disk" in answer.text) == (503, True)
                assert "the store cannot be written" in process.stderr.readline()
            health = service.http.get("/healthz")
            assert (health.status_code, "full disk" in health.text) == (503, True)
            assert service.get("/runs/1").json()["status"] == "running"

            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, unlimited)
            assert service.report(lease, timings=TIMINGS).status_code == 204
        finally:
            process.kill()
