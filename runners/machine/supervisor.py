"""The runner's end of a supervisor, which sees to it that no process of a command outlives us."""

import errno
import fcntl
import pickle
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from copyhunt.runners.machine import supervisor_server
from copyhunt.runners.machine.supervisor_server import DYING_SECONDS


class _Server:
    """Starts when it is first needed, and ends with us."""

    def __init__(self) -> None:
        self.mutex = threading.Lock()
        self.file_locks: set[int] = set()
        self._process: subprocess.Popen[bytes] | None = None

    def fork_supervisor(self, connection: int, output: int) -> None:
        with self.mutex:
            if self._process is None or self._process.poll() is not None:
                self._start()
            socket.send_fds(self._requests, [b"!"], [connection, output, *self.file_locks])

    def _start(self) -> None:
        self._requests, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", supervisor_server.__file__],
                cwd="/",
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                start_new_session=True,  # or a signal to our process group would end it too
            )


_server = _Server()


@contextmanager
def held_by_supervisors(file_lock: int) -> Iterator[None]:
    """If we are killed in here, the lock stays taken until our commands have died too."""
    with _server.mutex:
        _server.file_locks.add(file_lock)
    try:
        yield
    finally:
        with _server.mutex:
            _server.file_locks.remove(file_lock)
        fcntl.flock(file_lock, fcntl.LOCK_UN)  # another device's supervisors share it


class Supervisor:
    def __init__(
        self, command: Sequence[str], cwd: Path, env: Mapping[str, str], output: int
    ) -> None:
        """Starts the command, or raises what subprocess.Popen would."""
        self._exit_code: int | None = None
        self._connection, theirs = socket.socketpair()
        try:
            with theirs:
                _server.fork_supervisor(theirs.fileno(), output)
            self._connection.sendall(pickle.dumps((list(command), str(cwd.absolute()), dict(env))))
            answer = self._receive() or OSError(errno.ECHILD, "its supervisor has ended")
            if isinstance(answer, Exception):
                raise answer
        except BaseException:
            self._connection.close()
            raise
        self._process: psutil.Process | None = None
        with suppress(psutil.NoSuchProcess):
            self._process = psutil.Process(answer)

    def fileno(self) -> int:
        """Becomes readable when the command ends."""
        return self._connection.fileno()

    def exit_code(self) -> int | None:
        if self._exit_code is None and self._has_news():
            answer = self._receive()
            self._exit_code = answer if isinstance(answer, int) else -signal.SIGKILL
        return self._exit_code

    def descendants(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return self._process.children(recursive=True) if self._process else []
        return []

    def kill_descendants(self) -> None:
        """Returns when the supervisor has gone too, lest it be taken for one that leaves a GPU."""
        if self.exit_code() is None:
            self._exit_code = -signal.SIGKILL
        self._connection.close()
        deadline = time.monotonic() + DYING_SECONDS
        while self._process and self._process.is_running() and time.monotonic() < deadline:
            time.sleep(0.001)

    def _has_news(self) -> bool:
        poll = select.poll()
        poll.register(self._connection, select.POLLIN)
        return bool(poll.poll(0))

    def _receive(self) -> int | Exception | None:
        """None if the supervisor was killed."""
        with suppress(EOFError, ConnectionError), self._connection.makefile("rb", 0) as stream:
            message: int | Exception = pickle.load(stream)
            return message
        return None
