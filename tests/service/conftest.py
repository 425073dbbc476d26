import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from benchmarks.servers import Postgres, find_postgres
from tests.serving import serving, serving_in_a_process
from tests.subjects import CONFIG, CORRECT
from tests.world import World


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg")
    if find_postgres() is None:
        pytest.skip("PostgreSQL is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def either_database(request, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv(
            "COPYHUNT_DATABASE_URL", request.getfixturevalue("postgres").new_database()
        )


@pytest.fixture
def service(repo, request):
    """With the project `mine`, which has one commit. A slow test gets a real `copyhunt serve`."""
    repo.commit("First", python=CORRECT, config=CONFIG)
    start = serving_in_a_process if request.node.get_closest_marker("slow") else serving
    with start() as running:
        running.add_project(repo)
        yield running


@pytest.fixture
def world(service, repo):
    return World(service, repo)


@pytest.fixture
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            is_up = server.failures_left == 0
            server.failures_left -= not is_up
            server.messages += [body] * is_up
            self.send_response(200 if is_up else 500)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.failures_left = [], 0
        server.address = f"json://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
