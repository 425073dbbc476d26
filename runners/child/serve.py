"""Answers the runner's requests in a fork, and makes a fresh one each time that ends.

The first parent has imported the array library. A fork that imports the subject, and can still be
forked itself, becomes the parent of all later ones. No parent touches CUDA.
"""

import faulthandler
import gc
import importlib
import json
import os
import pickle
import resource
import signal
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from copyhunt.runners.child.protocol import READY
from copyhunt.runners.child.session import Session
from copyhunt.support.plain import to_plain


def main(folder: str) -> NoReturn:
    channel = Path(folder)
    setup, runner_id = pickle.loads((channel / "setup").read_bytes())
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError):  # if memory runs out, the kernel should end us and not the runner
        Path("/proc/self/oom_score_adj").write_text("1000")
    warnings.simplefilter("ignore")
    try:
        importlib.import_module(setup.library)
    except ImportError as error:
        sys.exit(f"{sys.executable} cannot import {setup.library}: {error}")
    session = Session(setup)
    _send(channel, {"number": READY, "reply": {}})
    if not setup.can_fork:
        gc.enable()
        _serve(channel, session)
    if runner_id:  # a sandbox cannot see the runner, and ends with its supervisor
        signal.signal(signal.SIGALRM, lambda *_: _exit_if_orphaned(runner_id))
        signal.setitimer(signal.ITIMER_REAL, 1, 1)
    _fork_for_ever(channel, session, signal.SIG_DFL)


def _fork_for_ever(
    channel: Path, session: Session, on_alarm: Any, answered: int = READY
) -> NoReturn:
    gc.freeze()  # or a fork's collector would touch, and so copy, every page
    gc.enable()
    while True:
        if (worker := os.fork()) == 0:
            signal.signal(signal.SIGALRM, on_alarm)
            _serve(channel, session, answered)
        _send(channel, {"exit": os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])})


def _serve(channel: Path, session: Session, answered: int = READY) -> NoReturn:
    faulthandler.enable(all_threads=False)
    worker = os.getpid()
    with open(channel / "wake", "rb", buffering=0) as wake:
        while wake.read(1):
            number, request = pickle.loads((channel / "request").read_bytes())
            if number == answered:
                continue
            reply, answered = session.answer(request), number
            if os.getpid() != worker:  # the subject forked, and its child came back here
                break
            _send(channel, {"number": number, "reply": to_plain(reply, omit_defaults=True)})
            if reply.restart:
                break
            if reply.becomes_parent:
                _fork_for_ever(channel, session, signal.getsignal(signal.SIGALRM), answered)
    os._exit(0)


def _send(channel: Path, message: dict[str, Any]) -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    with open(channel / "replies", "w", encoding="utf-8", errors="replace") as replies:
        replies.write(f"\n{json.dumps(message, ensure_ascii=False)}\n")


def _exit_if_orphaned(runner_id: int) -> None:
    if os.getppid() != runner_id and not Path(f"/proc/{runner_id}").exists():
        os.killpg(0, signal.SIGKILL)
