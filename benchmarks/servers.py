"""A real PostgreSQL and a real `copyhunt serve`, private to this machine, that can be killed."""

import os
import pwd
import shutil
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import httpx
import psutil

ROOT = Path(__file__).parents[1]
NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # unused, but httpx's own is slow to make


def find_postgres() -> Path | None:
    initdb = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return initdb and Path(initdb).resolve().parent


class Child:
    """A process of ours, with all of its own children."""

    process: subprocess.Popen

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def family(self) -> list[psutil.Process]:
        if self.process.poll() is not None:
            return []
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def kill(self):
        if self.process.poll() is None:
            psutil.Process(self.process.pid).suspend()  # or it might start another child meanwhile
        for process in self.family()[::-1]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()


class Postgres(Child):
    """Listens only on a socket in its own folder."""

    def __init__(self):
        self._folder, self._numbers = tempfile.TemporaryDirectory(), count()
        self._user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None  # it shuns root
        os.chown(self._folder.name, self._user or -1, -1)
        options = ("--username=copyhunt", "--auth=trust", "--no-sync", "--encoding=UTF8")
        assert self._start("initdb", *options).wait() == 0

    def __exit__(self, *_):
        self.kill()
        self._folder.cleanup()

    def start(self):
        import psycopg

        deadline = time.monotonic() + 120
        self.process = None
        while time.monotonic() < deadline:
            # After a kill it refuses to start until the last of its old processes has gone.
            if self.process is None or self.process.poll() is not None:
                self.process = self._start("postgres", "-k", self._folder.name, "-h", "")
            with suppress(psycopg.OperationalError), self._connect():
                return
            time.sleep(0.1)
        raise TimeoutError("PostgreSQL did not start")

    def new_database(self) -> str:
        name = f"store{next(self._numbers)}"
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql://copyhunt@/{name}?host={self._folder.name}"

    def _connect(self):
        import psycopg

        return psycopg.connect(
            host=self._folder.name, user="copyhunt", dbname="postgres", autocommit=True
        )

    def _start(self, program, *arguments):
        command = [find_postgres() / program, "-D", "data", *arguments]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(command, cwd=self._folder.name, user=self._user, **quiet)


class Serve(Child):
    """Comes back on the same port."""

    def __init__(self, workers: int = 1):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self._command = [
            sys.executable,
            "-m",
            "copyhunt",
            "serve",
            f"--port={port}",
            f"--workers={workers}",
        ]

    def start(self):
        deadline, self.process = time.monotonic() + 120, None
        while time.monotonic() < deadline:
            if self.process is None or self.process.poll() is not None:
                self.process = subprocess.Popen(self._command, cwd=ROOT, stdout=subprocess.DEVNULL)
            with suppress(httpx.HTTPError):
                httpx.get(f"{self.url}/healthz", trust_env=False, verify=NO_TLS).raise_for_status()
                return
            time.sleep(0.2)
        raise TimeoutError("the service did not start")
