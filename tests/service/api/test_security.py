import re
import subprocess
import sys
from pathlib import Path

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
    is_admins = path.endswith("/reports") or (method, path) == ("DELETE", "/api/v1/runs/1")
    return {"admin"} if is_admins else {"submit", "admin"}


def test_every_route_refuses_no_token_and_each_wrong_scope(service):
    walked = list(routes())
    assert len(walked) > 25
    for method, path in walked:

        def status(**headers):
            return service.stranger.request(method, path, headers=headers).status_code  # noqa: B023

        assert (status(), status(Authorization="Bearer wrong")) == (401, 401), path
        for scope, token in service.tokens.items():
            is_refused = status(Authorization=f"Bearer {token}") in (401, 403)
            assert is_refused == (scope not in allowed(method, path)), (method, path, scope)
        if method != "GET":  # a cookie alone opens no write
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
        assert [service.stranger.get("/", headers={"Host": h}).status_code for h in hosts] == [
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


def post_report(service, key, content, scope="runner"):
    headers = {"Authorization": f"Bearer {service.tokens[scope]}"}
    return service.http.post(f"/api/v1/leases/{key}/report", content=content, headers=headers)


def test_a_body_is_read_only_after_its_scope_and_lease(service, monkeypatch):
    monkeypatch.setattr("starlette.requests.Request.stream", None)
    body = b"[" * 100_000
    assert post_report(service, "0" * 32, body, "read").status_code == 403
    assert post_report(service, "0" * 32, body).status_code == 409
    for path in ("/reports", "/imports?project=mine&revision=main"):
        headers = {"Authorization": f"Bearer {service.tokens['runner']}"}
        assert service.http.post(f"/api/v1{path}", content=body, headers=headers).status_code == 403


def test_deep_nesting_is_refused(service):
    service.submit()
    deep = post_report(service, service.claim()["key"], b"[" * 100_000)
    assert deep.status_code == 422
    assert "recursion limit" in deep.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("item", "count", "status"),
    [
        (b"[],", 21 << 20, 413),
        (b"1,", 31 << 20, 413),
        (b"1,", 5_900_000, 422),
        (b"{},", 990_000, 422),
    ],
)
def test_a_body_that_is_no_report_takes_little_memory(service, item, count, status):
    def peak_mib():
        text = Path(f"/proc/{service.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", text)[1]) >> 10

    service.submit()
    key, before = service.claim()["key"], peak_mib()
    answer = post_report(service, key, b'{"findings": [%s 1]}' % (item * count))
    assert answer.status_code == status
    assert peak_mib() - before < 500
