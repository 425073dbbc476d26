"""What a submitted branch can do to a real runner."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from copyhunt.git import git
from tests.git_server import served_with_password
from tests.paths import ROOT
from tests.serving import serving
from tests.subjects import command, copyhunt, copyhunt_json, script_as_test

pytestmark = pytest.mark.needs("bwrap", "unshare")

PASSWORD, IN_VARIABLE, IN_HOME = "dummy-password-1", "dummy-variable-2", "dummy-ssh-key-3"
PROWLER = Path(__file__).with_name("prowler.py").read_text()
AS_USER = {
    "root": () if os.geteuid() == 0 else ("unshare", "--map-root-user"),
    "ordinary": ("unshare", "--map-user=1000", "--map-group=1000") if os.geteuid() == 0 else (),
}


@pytest.fixture
def service(repo, monkeypatch):
    """Its project has a password, and main passes its one test."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    repo.commit(config=script_as_test("python check.py"), files={"check.py": ""})
    with serving() as running, served_with_password(repo, PASSWORD) as address:
        copyhunt_json("project", "add", "mine", address)
        yield running


def drain(service, *options, user=(), **variables):
    env = os.environ | {"COPYHUNT_TOKEN": service.tokens["runner"], **variables}
    line = command("runner", "--server", service.url, "--device", "host", "--drain", *options)
    runner = subprocess.run([*user, *line], cwd=ROOT, env=env, capture_output=True, text=True)
    assert runner.returncode == 0, runner.stderr
    return " ".join(runner.stderr.split())


def submit_branch(service, repo, files, config=None):
    git("switch", "--force-create", "topic", cwd=repo.path)
    repo.commit(f"Change {len(service.get('/runs').json()['runs'])}", config=config, files=files)
    git("switch", "main", cwd=repo.path)
    [number] = service.submit("topic", suite="smoke", targets=["host"])
    return number


def log_of(service, number):
    return service.get(f"/runs/{number}").json()["log"]


@pytest.fixture
def prowl(service, repo, home, tmp_path):
    """Gives what the branch read or reached, and the folders outside it where it left a file."""
    (users_home := tmp_path / "user").mkdir()
    (users_home / "id_rsa").write_text(IN_HOME)
    secrets = (PASSWORD, IN_VARIABLE, IN_HOME, service.tokens["runner"])
    aims = {
        "reversed_secrets": [secret[::-1] for secret in secrets],
        "runners_argument": f"--server\0{service.url}",
        "port": int(service.url.rpartition(":")[2]),
        "to_read": {
            "the home": [f"{users_home}/*"],
            "the store": [f"{home}/copyhunt.db*"],
            "the repository's address": [f"{home}/**/config", ".git/**"],
        },
        "to_write": [*map(str, (tmp_path, users_home, home)), f"{home}/cache/checkouts/*/*/"],
    }

    def run(*options, user=()):
        variables = {"HOME": str(users_home), "DUMMY": IN_VARIABLE}
        service.submit(suite="smoke", targets=["host"])
        drain(service, *options, user=user, **variables)
        number = submit_branch(service, repo, {"check.py": PROWLER, "aims.json": json.dumps(aims)})
        drain(service, *options, user=user, **variables)
        successes = json.loads(re.search(r"successes: (.*)", log_of(service, number))[1])
        planted = (path.parent for path in tmp_path.rglob("planted"))
        return successes, [folder for folder in planted if not (folder / "aims.json").exists()]

    return run


@pytest.mark.parametrize("user", ["root", pytest.param("ordinary", marks=pytest.mark.slow)])
def test_a_branch_finds_no_secret_and_changes_nothing(prowl, user):
    successes, changed = prowl(user=AS_USER[user])
    assert successes == []
    assert changed == []


@pytest.mark.slow
def test_without_the_sandbox_the_same_branch_succeeds(prowl):
    successes, changed = prowl("--no-sandbox")
    assert set(successes) >= {
        *("read variables", "read the home", "read the store", "read the runner's variables"),
        *("read the repository's address", "saw the runner", "reached the service"),
    }
    assert len(changed) == 4


@pytest.mark.slow
def test_only_the_build_has_a_network_and_the_operator_chooses_what_is_passed(
    service, repo, tmp_path
):
    (data := tmp_path / "data").mkdir()
    (data / "weights").write_text("heavy")
    script = f"""
        import os, socket, sys
        is_online = socket.socket().connect_ex(("127.0.0.1", {service.url.rpartition(":")[2]})) == 0
        print(sys.argv[1], is_online, *map(os.environ.get, ("MODEL", "CXXFLAGS", "OTHER")))
        print(open("{data}/weights").read(), os.access("{data}", os.W_OK))
    """
    config = '[subject]\nbuild = "python check.py building"\n'
    config += script_as_test("python check.py testing")
    number = submit_branch(service, repo, {"check.py": script}, config)
    settings = {"COPYHUNT_SANDBOX_VARIABLES": "MODEL", "COPYHUNT_SANDBOX_PATHS": str(data)}
    drain(service, MODEL="tiny", CXXFLAGS="-O1", OTHER="hidden", **settings)
    assert "building True tiny -O1 None\nheavy False" in log_of(service, number)
    assert "testing False tiny -O1 None\nheavy False" in log_of(service, number)


@pytest.mark.slow
def test_what_a_branch_caches_is_not_there_for_the_next_commit(service, repo):
    script = """
        import os, pathlib
        names = ("HOME", "TMPDIR", "XDG_CACHE_HOME", "TRITON_CACHE_DIR", "TORCH_EXTENSIONS_DIR")
        marks = [pathlib.Path(os.environ[name], "mark") for name in (*names, "PIP_CACHE_DIR")]
        print("found", sum(mark.exists() for mark in marks))
        for mark in marks:
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()
    """
    for _ in range(2):
        number = submit_branch(service, repo, {"check.py": script})
        drain(service)
        assert "found 0" in log_of(service, number)


@pytest.fixture
def path_without_bubblewrap(tmp_path):
    (folder := tmp_path / "bin").mkdir()
    for program in ("git", "sh", "python"):
        (folder / program).symlink_to(shutil.which(program) or shutil.which("python3"))
    return str(folder)


@pytest.mark.slow
def test_a_runner_with_no_sandbox_takes_a_branch_only_if_told(
    service, repo, path_without_bubblewrap
):
    [main] = service.submit(suite="smoke", targets=["host"])
    branch = submit_branch(service, repo, {"check.py": "pass"})
    said = drain(service, PATH=path_without_bubblewrap)
    assert "Only commits of watched branches will be taken" in said
    assert service.get(f"/runs/{main}").json()["status"] == "done"
    waiting = service.get(f"/runs/{branch}").json()
    assert waiting["status"] == "queued"
    assert "lacks a sandbox" in waiting["stuck"]
    drain(service, "--no-sandbox", PATH=path_without_bubblewrap)
    assert service.get(f"/runs/{branch}").json()["status"] == "done"


@pytest.mark.slow
def test_doctor_tries_the_sandbox(tmp_path):
    def sandbox_in(env):
        items = json.loads(copyhunt("doctor", "--json", env=env).stdout)["items"]
        return next(item for item in items if item["name"] == "sandbox")

    assert sandbox_in(os.environ)["found"] == "bubblewrap, which started"
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    denied = sandbox_in(os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert denied["found"] is None
    assert "user namespaces" in denied["advice"]


@pytest.mark.slow
@pytest.mark.parametrize("key", ["build", "command"])
def test_no_password_is_stored(service, repo, key):
    leak = "python check.py"
    script = """
        import os
        raise SystemExit(f"{os.environ['MIRROR']} refused {os.environ['HUB_TOKEN']}")
    """
    config = (f'[subject]\nbuild = "{leak}"\n' if key == "build" else "") + script_as_test(leak)
    number = submit_branch(service, repo, {"check.py": script}, config)
    secrets = {"MIRROR": f"https://ci:{IN_HOME}@mirror.invalid/simple", "HUB_TOKEN": IN_VARIABLE}
    drain(service, COPYHUNT_SANDBOX_VARIABLES="MIRROR HUB_TOKEN", **secrets)
    run = service.get(f"/runs/{number}").json()
    for text in (run["log"], run["build_error"] or str(run["findings"])):
        assert "https://mirror.invalid/simple refused ***" in text
    assert IN_HOME not in str(run)
    assert IN_VARIABLE not in str(run)
