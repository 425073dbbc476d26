"""An index that fails is no fault of a commit. Real pip asks a real index on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.subjects import script_as_test
from tests.wheels import write_wheel

WHEEL = "gears-1.0-py3-none-any.whl"


@pytest.fixture
def index(wheels, monkeypatch):
    write_wheel(wheels, "1.0")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            is_file = self.path.endswith(".whl")
            body = (
                (wheels / WHEEL).read_bytes() if is_file else f'<a href="/{WHEEL}">a</a>'.encode()
            )
            answer = server.file if is_file else server.page
            self.send_response(200 if answer == "cut" else answer)
            self.send_header("Content-Type", "application/zip" if is_file else "text/html")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:100] if answer == "cut" else body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.page = server.file = 200
        monkeypatch.delenv("PIP_NO_INDEX")
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{server.server_port}/simple")
        monkeypatch.setenv("PIP_RETRIES", "0")
        monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def project(repo):
    config = '[subject]\ninstall = ["requirements.txt"]\n'
    tests = script_as_test("python -c 'import gears'")
    repo.commit(config=config + tests, files={"requirements.txt": "gears\n"})
    return repo


@pytest.mark.parametrize(
    ("page", "file"), [(503, 200), (403, 200), (401, 200), (200, 503), (200, 403), (200, "cut")]
)
def test_a_run_is_not_checked_until_the_index_is_back(project, index, page, file):
    index.page, index.file = page, file
    report = project.run(())
    assert report.outcome == "not_checked", report.build_error
    assert "try again" in report.checks[0].reason
    index.page = index.file = 200
    assert project.run(()).checks[0].status == "clean"


def test_a_package_that_the_index_does_not_have_is_the_commits_fault(project, index):
    index.page = 404
    assert project.run(()).outcome == "build_failed"
