"""A real `copyhunt serve` on loopback."""

import os
from contextlib import contextmanager
from dataclasses import replace
from tempfile import TemporaryDirectory

import httpx

from benchmarks.servers import NO_TLS
from copyhunt.model.report import HOST, Check, Report
from copyhunt.service.api.tokens import create_token
from copyhunt.service.projects.projects import add_project
from copyhunt.service.store.database import open_database
from copyhunt.support.plain import to_plain
from tests import forked
from tests.paths import ROOT

PASSED = (Check("values", "clean"), Check("asan", "clean"))


class Service:
    def __init__(self, process):
        self.process = process
        self.url = process.stdout.readline().split()[-1]
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=NO_TLS)
        self.database = open_database()
        with self.database.writing() as session:
            self.tokens = {
                s: create_token(session, s, s) for s in ("read", "submit", "runner", "admin")
            }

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

    def claim(self, target=HOST, equipment=None, protocol=1):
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
        return self.post(f"/leases/{lease['key']}/report", to_plain(report), "runner")

    def finish(self, revision, target=HOST, **fields):
        [number] = self.submit(revision, targets=[target.label if target.is_host else target.name])
        assert self.report(self.claim(target), target, **fields).status_code == 204
        return number


@contextmanager
def serving(**env):
    with TemporaryDirectory() as folder:
        os.mkfifo(pipe := f"{folder}/stdout")
        process = forked.start(("serve", "--port", "0"), ROOT, os.environ | env, [pipe])
        try:
            with open(pipe) as process.stdout:
                service = Service(process)
                yield service
            service.http.close()
            service.database.engine.dispose()
        finally:
            process.terminate()
            process.join()
