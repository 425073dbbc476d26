import re
import subprocess
import sys

import pytest

from copyhunt.dashboards import pages
from copyhunt.service.api.routes import ROUTERS
from copyhunt.service.projects.projects import add_project
from tests.serving import serving
from tests.subjects import copyhunt, copyhunt_json

SCHEMATHESIS = """
import gc; gc.set_threshold(200_000)  # it makes millions of objects
from schemathesis.cli import schemathesis; schemathesis()
"""
ELSEWHERE = {"Host": "copyhunt.example"}
OPEN = ("/healthz", "/sign-in", "/sign-out")


def routes():
    for route in (route for router in (*ROUTERS, *pages.ROUTERS) for route in router.routes):
        path = re.sub("{.*?}", "1", route.path.replace("{key}", "0" * 32))
        yield from ((method, path) for method in route.methods if not path.startswith(OPEN))


def allowed(method, path):
    if method == "GET":
        return {"read", "submit", "admin"}
    if "leases" in path or "nights" in path:
        return {"runner", "admin"}
    return {"admin"} if path.endswith("/reports") else {"submit", "admin"}


def test_every_route_refuses_no_token_and_each_wrong_scope(service):
    walked = list(routes())
    assert len(walked) > 25
    for method, path in walked:

        def status(**headers):
            return service.http.request(method, path, headers=ELSEWHERE | headers).status_code  # noqa: B023

        assert (status(), status(Authorization="Bearer wrong")) == (401, 401), path
        for scope, token in service.tokens.items():
            is_refused = status(Authorization=f"Bearer {token}") in (401, 403)
            assert is_refused == (scope not in allowed(method, path)), (method, path, scope)
        if method != "GET":  # not on loopback either, and a cookie alone opens no write
            assert service.http.request(method, path).status_code == 401, path
            assert status(Cookie=f"copyhunt_token={service.tokens['admin']}") in (401, 403), path


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(either_database, world, tmp_path):
    pytest.importorskip("schemathesis")
    world.measure(world.push(), world.push(fault="a", one=1.1))
    # Real names, so that requests get past the lookups.
    (tmp_path / "schemathesis.toml").write_text(
        '[parameters]\n"query.project" = "mine"\n"query.base" = "main~1"\n"query.head" = "main"\n'
    )
    options = [
        "--checks=not_a_server_error",
        "--max-examples=15",
        "--seed=1",
        "--phases=coverage,fuzzing",
    ]
    token = f"Authorization: Bearer {world.service.tokens['admin']}"
    command = [sys.executable, "-c", SCHEMATHESIS]
    command += ["run", f"{world.service.url}/openapi.json", "--header", token, *options]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr[-2000:]


def test_tokens_can_be_listed_and_revoked(service):
    listed = copyhunt_json("token", "list")["tokens"]
    assert "ch_" not in str(listed)
    copyhunt_json("token", "revoke", next(t["id"] for t in listed if t["scope"] == "submit"))
    assert (
        service.post("/runs", {"project": "mine", "revision": "main"}, "submit").status_code == 401
    )
    assert len(copyhunt_json("token", "list")["tokens"]) == len(listed) - 1
    assert "no token 99" in copyhunt("token", "revoke", 99).stderr


def test_only_the_named_hosts_are_served():
    with serving(COPYHUNT_ALLOWED_HOSTS="hunt.example", COPYHUNT_PUBLIC_READS="1") as service:
        hosts = ("hunt.example", "localhost", "other.example")
        assert [service.http.get("/", headers={"Host": h}).status_code for h in hosts] == [
            200,
            200,
            400,
        ]


def test_credentials_in_a_url_are_never_shown(service):
    with service.database.writing() as session:
        add_project(
            session, "private", f"{service.url.replace('://', '://user:hunter2@')}/none.git"
        )
    night = {"host": "a", "targets": [{"name": "host"}], "project": "private"}
    texts = [
        service.post("/runs", {"project": "private", "revision": "main"}, "submit").text,
        service.post("/nights/start", night, "runner").text,
        *(service.http.get(path).text for path in ("/?project=private", "/api/v1/alerts")),
        copyhunt("project", "list").stdout,
    ]
    assert "none.git" in texts[0]
    assert [text for text in texts if "hunter2" in text] == []


def test_a_large_body_needs_a_token_and_deep_nesting_is_refused(service):
    path, large = f"/leases/{'0' * 32}/report", {"padding": "x" * 100_000}
    assert service.http.post(f"/api/v1{path}", content=b"[" * 100_000).status_code == 401
    assert service.post(path, large, "runner").status_code == 422
    headers = {
        "Authorization": f"Bearer {service.tokens['runner']}",
        "Content-Type": "application/json",
    }
    deep = service.http.post(f"/api/v1{path}", content=b"[" * 100_000, headers=headers)
    assert (deep.status_code, "recursion limit" in deep.text) == (422, True)
