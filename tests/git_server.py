"""Serves a repository on loopback, to those who know its password."""

import base64
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from copyhunt.git import git


@contextmanager
def served_with_password(repo, password):
    """Yields the address, with the password in it."""
    expected = "Basic " + base64.b64encode(f"ci:{password}".encode()).decode()

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] != expected:
                self.send_response(401)
                self.send_header("WWW-Authenticate", "Basic")
                self.end_headers()
                return
            if "info/refs" in self.path:
                git("update-server-info", cwd=repo.path)
            super().do_GET()

        def log_message(self, *_):
            pass

    handler = partial(Handler, directory=repo.path / ".git")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://ci:{password}@127.0.0.1:{server.server_port}/"
        server.shutdown()
