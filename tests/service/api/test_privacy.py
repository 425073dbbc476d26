"""Who can read what, with default settings."""

import re
import shutil
import sqlite3
import stat
import subprocess
import time
from contextlib import closing, contextmanager, nullcontext, suppress

import httpx
import pytest

from copyhunt.client import Client, RefusedError
from copyhunt.model.job import PROTOCOL
from copyhunt.owners_token import owners_token_for
from copyhunt.service.api.tokens import create_token
from copyhunt.support.plain import to_plain
from tests.service.api.test_deploy import free_port
from tests.service.api.test_security import routes
from tests.serving import SANDBOXED, serving, serving_in_a_process
from tests.subjects import Repo, command, copyhunt, copyhunt_json
from tests.world import H100

NGINX_CONF = """
daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
http {{
  access_log off;
  client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
  uwsgi_temp_path {folder}; scgi_temp_path {folder};
  server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {url}; }} }}
}}
"""


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@contextmanager
def nginx_before(service, folder):
    port = free_port()
    (folder / "nginx.conf").write_text(NGINX_CONF.format(folder=folder, port=port, url=service.url))
    options = ["-c", folder / "nginx.conf", "-e", folder / "nginx.log"]
    with (
        subprocess.Popen(["nginx", *options]) as nginx,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http,
    ):
        try:
            while nginx.poll() is None:
                with suppress(httpx.ConnectError):
                    http.get("/healthz").raise_for_status()
                    break
                time.sleep(0.02)
            yield http
        finally:
            nginx.terminate()


@pytest.mark.needs("nginx")
def test_behind_a_plain_proxy_no_read_works_without_a_token(world, tmp_path):
    world.measure("main")
    reads = [path for method, path in routes() if method == "GET"]
    with nginx_before(world.service, tmp_path) as http:
        assert {path: http.get(path).status_code for path in reads} == dict.fromkeys(reads, 401)
        answer = http.get("/runs/1", headers=bearer(world.service.tokens["read"]))
        assert answer.status_code == 200
        assert answer.headers["Cache-Control"] == "no-store"


def test_reads_can_be_made_public():
    with serving(COPYHUNT_PUBLIC_READS="1") as service:
        assert service.stranger.get("/").status_code == 200


def test_the_owner_gets_a_link_and_needs_no_token_for_their_own_service(repo):
    repo.commit()
    with serving_in_a_process() as service:
        service.add_project(repo)
        link = service.process.stdout.readline().split()[-1]
        assert "HttpOnly" in service.stranger.get(link).headers["set-cookie"]
        assert service.stranger.get("/").status_code == 200
        assert Client(service.url).projects()["name"].tolist() == ["mine"]
        answer = copyhunt_json("submit", "main", "--server", service.url, "--project", "mine")
        assert answer["runs"][0]["submitted_by"] == "owner"
        with serving() as another, pytest.raises(RefusedError, match="a token is needed"):
            Client(another.url).projects()
    assert owners_token_for(service.url) is None  # anyone may listen there by now
    with serving_in_a_process() as restarted:
        assert restarted.process.stdout.readline().endswith(f"{link.partition('=')[2]}\n")


def test_in_an_open_home_nothing_with_a_password_is_readable_by_others(home, repo):
    home.mkdir(mode=0o755)
    repo.commit()
    copyhunt_json("project", "add", "mine", f"file://{repo.path}")
    for path in home.iterdir():  # as an earlier release left them
        path.chmod(0o755 if path.is_dir() else 0o644)
    with serving() as service:
        service.submit()
        names = ("copyhunt.db", "copyhunt.db-wal", "copyhunt.db-shm", "cache")
        modes = [stat.S_IMODE((home / name).stat().st_mode) for name in names]
    assert modes == [0o600, 0o600, 0o600, 0o700]


@pytest.mark.parametrize("is_served", [False, True])
def test_after_a_command_the_sqlite_file_alone_has_the_data(home, repo, tmp_path, is_served):
    repo.commit()
    with serving() if is_served else nullcontext():
        subprocess.run(command("project", "add", "mine", repo.path), check=True)
        shutil.copy(home / "copyhunt.db", tmp_path / "copy.db")
    with closing(sqlite3.connect(tmp_path / "copy.db")) as copy:
        assert copy.execute("SELECT name FROM projects").fetchall() == [("mine",)]


def test_a_token_expires(service):
    days = {
        days: copyhunt_json("token", "create", "--scope", "read", "--days", days) for days in (0, 1)
    }
    answers = [service.http.get("/", headers=bearer(each["token"])) for each in days.values()]
    assert [answer.status_code for answer in answers] == [401, 200]
    assert (
        "is not a project"
        in copyhunt("token", "create", "--scope", "read", "--project", "x").stderr
    )


@pytest.fixture
def outsider(either_database, world, tmp_path):
    """An admin of the project `other`. `mine` has runs, an alert, a hunt and a waiver."""
    service = world.service
    world.measure(world.push("Secret title"), world.push("Secret title", fault="a"))
    world.git("switch", "--create", "secret-branch")
    number = world.measure(world.push("Secret title", one=1.1))
    service.post(f"/runs/{number}/waivers", {"note": "Secret note"}, "submit").raise_for_status()
    service.post("/nights/start", {"host": "a/mine", "targets": [to_plain(H100)]}, "runner")
    claim = {"runner": "secret-host", "target": {"name": "host"}, "project": "mine"}
    service.post("/leases", claim | {"protocol": PROTOCOL}, "runner")
    (other := Repo(tmp_path / "other")).commit()
    service.add_project(other, "other")
    with service.database.writing() as session:
        return bearer(create_token(session, "admin", "outsider", ["other"]))


def test_a_token_for_another_project_learns_and_changes_nothing(world, outsider):
    def state():
        return [world.service.get(path).json() for path in ("/runs", "/alerts", "/hunts")]

    before, http = state(), world.service.http
    names = {"base": "main~1", "head": "main", "good": "main~1", "bad": "main", "revision": "main"}
    bodies = {"/api/v1/runs": ("revision",), "/api/v1/hunts": ("good", "bad")}
    secrets = re.compile(r"secret|a\.cu|time/one|my repo|\bmine\b(?!&#39;|')", re.IGNORECASE)
    for method, path in routes():
        for project in ("mine", "other", None) if method == "GET" else ("mine",):
            fields = {"project": project} if project else {}
            body = fields | {name: names[name] for name in bodies[path]} if path in bodies else {}
            sent = {"json": body} if path.startswith("/api") else {"data": fields | names}
            for more in ({}, {"format": "csv"}, {"head_run": 2}, {"base_project": "mine"}):
                query = fields | names | {"case": "time/one"} | more
                options = sent if method == "POST" else {}
                answer = http.request(method, path, params=query, headers=outsider, **options)
                # A page may repeat what it was asked for.
                text = answer.text.replace("time/one", "") if path == "/history" else answer.text
                text = re.sub(
                    r'(project=|value=")mine|(?<=value=")time/one|>mine</option', "", text
                )
                assert not secrets.search(text), (method, path, query, secrets.search(text))
                is_about_mine = re.search(r"/1\b", path) or (project == "mine" and method == "POST")
                assert answer.status_code < 500, (method, path, query)
                if is_about_mine and "sign-in" not in path:
                    assert answer.status_code >= 400, (method, path, query)
    assert state() == before
    samples = re.findall(
        r"(?m)^copyhunt_(?:runs|pending|active)\S+.* (\S+)$",
        http.get("/metrics", headers=outsider).text,
    )
    assert set(samples) == {"0.0"}


def test_a_limited_runner_gets_only_its_projects_jobs(world, outsider):
    claim = to_plain({"runner": "theirs", "target": H100, "equipment": SANDBOXED})
    claim["protocol"] = PROTOCOL
    http = world.service.http
    assert http.post("/api/v1/leases", json=claim, headers=outsider).status_code == 204
    night = {"host": "theirs", "targets": [to_plain(H100)]}
    started = http.post("/api/v1/nights/start", json=night, headers=outsider).json()
    assert [run["project"] for run in started["runs"]] == ["other"]
    digest = http.post("/api/v1/nights/end", json={"host": "theirs"}, headers=outsider).json()
    assert {alert["project"] for alert in digest["alerts"]} == {"other"}
