"""Runs an app on uvicorn."""

import ctypes
import gc
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import uvicorn
from fastapi import FastAPI

from copyhunt.support.errors import InputError

# No access log: it would record the token in a sign-in link.
_OPTIONS: dict[str, Any] = {"log_level": "warning", "access_log": False, "lifespan": "on"}

_M_ARENA_MAX = -8


class Server:
    """Listens from the moment it is made, so its address can be given out before it runs."""

    def __init__(self, app: FastAPI, host: str, port: int) -> None:
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family, backlog=512)
        except OSError as error:
            raise InputError(f"cannot listen on {host}:{port}: {error.strerror}", "port") from error
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"http://{f'[{name}]' if ':' in name else name}:{self._socket.getsockname()[1]}"
        self._server = uvicorn.Server(uvicorn.Config(app, **_OPTIONS))

    def run(self) -> None:
        self._server.run([self._socket])

    def run_workers(self, factory: str, count: int) -> None:
        """Each process makes an app of its own, by calling `factory`."""
        uvicorn.run(factory, factory=True, workers=count, fd=self._socket.fileno(), **_OPTIONS)

    @contextmanager
    def in_background(self) -> Iterator[None]:
        thread = threading.Thread(target=self.run, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._server.should_exit = True
            thread.join(timeout=10)


def tune_process() -> None:
    """Sets the interpreter up for a process that parses large reports in many threads."""
    # Or the collector stalls requests by walking every object of our libraries, again and again.
    gc.freeze()
    gc.set_threshold(20_000, 10, 20)
    # Beside a long review, a request waits this long after each call to the database.
    sys.setswitchinterval(0.0005)
    # glibc gives each thread a heap of its own, and each would keep the room for a whole report.
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
