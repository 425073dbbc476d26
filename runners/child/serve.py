"""Answers the runner's requests, and starts afresh each time a subject kills the process."""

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

from copyhunt.runners.child.protocol import Setup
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
    gc.freeze()  # or a fork's collector would touch, and so copy, every page
    gc.enable()
    if setup.on_gpu and setup.sanitizer:  # compute-sanitizer watches the process that it started
        _serve(channel, setup)

    # Forking from here spares each restart the imports. CUDA is not yet initialised.
    if runner_id:  # a sandbox cannot see the runner, and ends with its supervisor
        signal.signal(signal.SIGALRM, lambda *_: _exit_if_orphaned(runner_id))
        signal.setitimer(signal.ITIMER_REAL, 1, 1)
    while True:
        if (worker := os.fork()) == 0:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            _serve(channel, setup)
        _send(channel, {"exit": os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])})


def _serve(channel: Path, setup: Setup) -> NoReturn:
    faulthandler.enable(all_threads=False)
    session, answered, worker = Session(setup), None, os.getpid()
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
