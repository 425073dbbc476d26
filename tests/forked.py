"""Runs the command line in forks of a process that has already imported it.

The imports take two or three seconds, which is most of what a test's command would cost.
"""

import multiprocessing
import multiprocessing.forkserver
import os
import sys
from contextlib import chdir

from copyhunt.__main__ import main
from tests.paths import ROOT

_EARLY = ("LD_", "PYTHON", "COPYHUNT_ARCH")


def _read_at_start(env):
    """The variables that only a fresh interpreter would obey."""
    return {name: value for name, value in env.items() if name.startswith(_EARLY)}


_AT_START = _read_at_start(os.environ)


def can_fork(env):
    return _read_at_start(env) == _read_at_start(os.environ) == _AT_START


def start_fork_server():
    multiprocessing.set_forkserver_preload(["tests.preloaded"])
    with chdir(ROOT):  # where it looks for that module
        multiprocessing.forkserver.ensure_running()


def start(arguments, cwd, env, outputs):
    """`outputs` names the files for the standard output and, if there are two, the errors."""
    start_fork_server()
    process = multiprocessing.get_context("forkserver").Process(
        target=_run, args=(list(map(str, arguments)), cwd, dict(env), outputs)
    )
    process.start()
    return process


def _run(arguments, cwd, env, outputs):
    for descriptor, path in enumerate(outputs, start=1):
        with open(path, "wb") as file:
            os.dup2(file.fileno(), descriptor)
    # The inherited streams still take their files to be those of the fork server.
    sys.stdout = open(1, "w", closefd=False)  # noqa: SIM115
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["copyhunt", *arguments]
    main()
