"""A service on loopback, and a stand-in for the runners that call it."""

import os
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import httpx

from benchmarks.made_up_reports import as_a_runner_sends
from benchmarks.servers import NO_TLS
from copyhunt.dashboards import add_dashboard
from copyhunt.home import home
from copyhunt.model.job import PROTOCOL, Equipment
from copyhunt.model.report import HOST, Check, Report
from copyhunt.service.api.app import create_app
from copyhunt.service.api.server import Server
from copyhunt.service.api.tokens import create_token
from copyhunt.service.projects.projects import add_project
from copyhunt.service.settings import read_settings
from copyhunt.service.store.database import Database, open_database
from copyhunt.support.plain import to_plain
from tests import forked
from tests.paths import ROOT

SANDBOXED = Equipment(sandbox="on")
PASSED = (Check("values", "clean"), Check("asan", "clean"))


class _ReadingWith(httpx.Auth):
    """A GET gets the token, unless it brings its own."""

    def __init__(self, token):
        self._token = token

    def auth_flow(self, request):
        if request.method == "GET" and not {"authorization", "cookie"} & set(request.headers):
            request.headers["Authorization"] = f"Bearer {self._token}"
        yield request


class Service:
    def __init__(self, url, process=None):
        self.url, self.process = url, process
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=NO_TLS)
        self.database = open_database()
        with self.database.writing() as session:
            self.tokens = {
                s: create_token(session, s, s) for s in ("read", "submit", "runner", "admin")
            }
        self.http.auth = _ReadingWith(self.tokens["read"])
        self.stranger = httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=NO_TLS)

    @classmethod
    def of_process(cls, process):
        return cls(process.stdout.readline().split()[-1], process)

    def close(self):
        self.http.close()
        self.stranger.close()
        self.database.close()

    def add_project(self, repo, name="mine"):
        with self.database.writing() as session:
            add_project(session, name, str(repo.path))

    def post(self, path, body, scope, **headers):
        headers["Authorization"] = f"Bearer {self.tokens[scope]}"
        return self.http.post(f"/api/v1{path}", json=body, headers=headers)

    def get(self, path, **query):
        return self.http.get(f"/api/v1{path}", params=query or None)

    def submit(self, revision="main", **fields):
        response = self.post("/runs", {"project": "mine", "revision": revision, **fields}, "submit")
        assert response.status_code == 202, response.text
        return [run["id"] for run in response.json()["runs"]]

    def claim(self, target=HOST, equipment=SANDBOXED, protocol=PROTOCOL):
        claim = {"runner": target.label, "target": target, "equipment": equipment}
        response = self.post("/leases", to_plain(claim) | {"protocol": protocol}, "runner")
        assert response.status_code in (200, 204), response.text
        return response.json() if response.content else None

    def report(self, lease, target=HOST, **fields):
        """Stands in for a runner's work."""
        job = lease["job"]
        report = replace(
            Report(job["revision"], job["suite"], job["seed"], target, checks=PASSED), **fields
        )
        return self.post(
            f"/leases/{lease['key']}/report", to_plain(as_a_runner_sends(report)), "runner"
        )

    def finish(self, revision, target=HOST, **fields):
        [number] = self.submit(revision, targets=[target.label if target.is_host else target.name])
        assert self.report(self.claim(target), target, **fields).status_code == 204
        return number


@contextmanager
def serving(**env):
    """The whole app, in a thread of this process."""
    _start_from_migrated_store()
    with patch.dict(os.environ, env):
        settings = read_settings()
    app = create_app(database := Database(settings.database_url), settings)
    add_dashboard(app)
    server = Server(app, "127.0.0.1", 0)
    with server.in_background(), closing(Service(server.url)) as service:
        service.settings = settings
        yield service
    database.close()


@contextmanager
def serving_in_a_process(**env):
    """A real `copyhunt serve`."""
    _start_from_migrated_store()
    with TemporaryDirectory() as folder:
        os.mkfifo(pipe := f"{folder}/stdout")
        process = forked.start(("serve", "--port", "0"), ROOT, os.environ | env, [pipe])
        try:
            with open(pipe) as process.stdout, closing(Service.of_process(process)) as service:
                yield service
        finally:
            process.terminate()
            process.join()


def _start_from_migrated_store():
    path = home() / "copyhunt.db"
    if not (path.exists() or read_settings().database_url):
        path.write_bytes(migrated_store())


@cache
def migrated_store():
    with TemporaryDirectory() as folder:
        Database(f"sqlite:///{folder}/store").close()
        return Path(folder, "store").read_bytes()
