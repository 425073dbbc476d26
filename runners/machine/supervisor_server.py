"""A fork server for supervisors. It is run by path, and needs only the standard library.

A supervisor is the parent of one command, and adopts whatever that leaves behind. It kills them
all when its connection to the runner ends, which the kernel sees to even if the runner is killed.
"""

import ctypes
import os
import pickle
import select
import signal
import socket
import subprocess
import time
from contextlib import suppress

DYING_SECONDS = 10

_PR_SET_CHILD_SUBREAPER = 36
_MAX_DESCRIPTORS = 253  # as many as Linux passes in one message
_prctl = ctypes.CDLL(None).prctl


def serve(requests: socket.socket) -> None:
    """A request is a connection, a pipe for the output, and locks to hold until the end."""
    # A scheduler signals every process of a job, and we must be the last to go. Unlike SIG_IGN,
    # a handler is not inherited by the command.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no supervisor stays as a zombie
    while descriptors := socket.recv_fds(requests, 1, _MAX_DESCRIPTORS)[1]:
        if os.fork() == 0:
            try:
                requests.close()
                _supervise(socket.socket(fileno=descriptors[0]), descriptors[1])
            finally:
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


def _supervise(runner: socket.socket, output: int) -> None:
    """Answers with its own id or with why the command did not start, and then with its status."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signals, wakeup = os.pipe2(os.O_NONBLOCK)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    arguments, cwd, env = pickle.load(runner.makefile("rb"))
    try:
        command = subprocess.Popen(
            arguments,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        _tell(runner, error)
        return
    os.close(output)
    _tell(runner, os.getpid())
    try:
        while runner.fileno() not in select.select([runner.fileno(), signals], [], [])[0]:
            os.read(signals, 4096)
            _reap(command, runner)
    finally:
        _kill_descendants(command, runner)


def _kill_descendants(command: subprocess.Popen[bytes], runner: socket.socket) -> None:
    if command.returncode is None:  # afterwards its id may be another's
        with suppress(OSError):
            os.killpg(command.pid, signal.SIGKILL)
    deadline = time.monotonic() + DYING_SECONDS
    while _reap(command, runner) and time.monotonic() < deadline:
        for child in _children():  # theirs become ours as they die
            with suppress(OSError):
                os.kill(child, signal.SIGKILL)
        time.sleep(0.002)


def _reap(command: subprocess.Popen[bytes], runner: socket.socket) -> bool:
    """Returns whether any child is left."""
    try:
        while True:
            child, status = os.waitpid(-1, os.WNOHANG)
            if child == 0:
                return True
            if child == command.pid and command.returncode is None:
                command.returncode = os.waitstatus_to_exitcode(status)
                _tell(runner, command.returncode)
    except ChildProcessError:
        return False


def _children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:
            parent = stat.read().rpartition(b")")[2].split()[1]
            if int(parent) == os.getpid():
                found.append(int(name))
    return found


def _tell(runner: socket.socket, message: object) -> None:
    with suppress(OSError):  # it may be dead
        runner.sendall(pickle.dumps(message))


if __name__ == "__main__":
    serve(socket.socket(fileno=0))
