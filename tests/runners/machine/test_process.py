"""However a command or copyhunt ends, no process is left."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from sqlalchemy import select

from copyhunt.model.report import Target
from copyhunt.runners.machine import device_lock
from copyhunt.runners.machine.devices import Device, choose_devices
from copyhunt.runners.machine.gpu_watch import own_gpu_processes
from copyhunt.runners.machine.process import Process
from copyhunt.runners.progress import no_progress
from copyhunt.service.store.database import open_database
from copyhunt.service.store.models import Run
from tests import forked
from tests.paths import ROOT
from tests.subjects import command

pytestmark = pytest.mark.needs("setsid")

GPU = Device(Target("Tesla V100", "sm_70", "sm_70"), 0)
# It has neither our variables nor our session, and its parent is gone.
DAEMON = "(env -i setsid sleep 100 & echo $! > {0}/draft); mv {0}/draft {0}/daemon"


def start(script, memory_bytes=1 << 30, **env):
    return Process(["sh", "-c", script], Path(), os.environ | env, memory_bytes, threading.Event())


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def test_a_daemon_ends_with_its_command(tmp_path):
    ending = start(f"{DAEMON.format(tmp_path)}; echo out; echo err >&2; exit 3").finish(60)
    assert (ending.code, ending.output) == (3, "out\nerr\n")
    assert not is_alive(int((tmp_path / "daemon").read_text()))


def test_a_daemons_memory_counts():
    hog = f"{sys.executable} -c 'import time; data = b\"x\" * 2**27; time.sleep(100)'"
    assert start(f"(setsid {hog} &); sleep 100", 2**26).finish(60).overrun == "memory"


def test_a_command_inherits_no_descriptor_and_no_ignored_signal():
    output = start("ls /proc/$$/fd; grep SigIgn /proc/$$/status").finish(60).output
    *descriptors, _, ignored = output.split()
    handled = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGCHLD, signal.SIGPIPE)
    assert descriptors == ["0", "1", "2"]
    assert [number for number in handled if int(ignored, 16) >> (number - 1) & 1] == []


def test_a_command_ends_even_if_its_supervisor_is_killed():
    process, printed = start("echo $$ $PPID; exec sleep 100"), []
    process.wait(60, lambda: printed.extend(process.take_output().split()) or bool(printed))
    own, supervisor = map(int, printed)
    os.kill(supervisor, signal.SIGKILL)
    assert (process.finish(60).trouble, is_alive(own)) == ("was killed by SIGKILL", False)


def test_supervisors_are_not_taken_for_users_of_the_gpu(tmp_path):
    script = f"exec 3> {tmp_path}/nvidiactl; echo $$ > {tmp_path}/draft; exec sleep 100"
    process = start(script, **GPU.environment())
    wait_until(lambda: (tmp_path / "draft").exists() and (tmp_path / "draft").read_text())
    during = own_gpu_processes(GPU)
    process.kill()
    assert (during, own_gpu_processes(GPU)) == ({int((tmp_path / "draft").read_text())}, set())


@pytest.mark.parametrize(
    ("number", "status"),
    [(signal.SIGHUP, "cancelled"), (signal.SIGTERM, "cancelled"), (signal.SIGKILL, "running")],
)
def test_no_child_outlives_copyhunt(repo, tmp_path, number, status):
    script = f"{DAEMON.format(tmp_path)}; sleep 100"
    repo.commit(config=f'[[benchmarks]]\nname = "a"\ncommand = "{script}"')
    arguments = ("run", "--repo", repo.path, "--device", "host")
    run = forked.start(arguments, ROOT, os.environ, [tmp_path / "stdout"])
    wait_until((tmp_path / "daemon").exists)
    children = {child.pid for child in psutil.Process(run.pid).children(recursive=True)}
    children.add(int((tmp_path / "daemon").read_text()))
    os.kill(run.pid, number)
    run.join()
    wait_until(lambda: not any(map(is_alive, children)), seconds=30)
    with open_database().reading() as session:
        assert session.scalar(select(Run.status)) == status


def test_a_terminal_that_closes_is_not_taken_for_a_fault(repo, tmp_path):
    def has_started():
        with suppress(BlockingIOError):
            os.read(terminal, 1 << 16)
        return (tmp_path / "started").exists()

    repo.commit(config=f'[[benchmarks]]\nname = "a"\ncommand = "> {tmp_path}/started; sleep 100"')
    terminal, other_end = os.openpty()
    os.set_blocking(terminal, False)
    line = ["setsid", "--ctty", *command("run", "--repo", repo.path, "--device", "host")]
    with subprocess.Popen(
        line, cwd=ROOT, stdin=other_end, stdout=other_end, stderr=other_end
    ) as run:
        os.close(other_end)
        wait_until(has_started)
        os.close(terminal)
    assert run.returncode == 130


HOLDER = """
import os, sys, threading
from pathlib import Path
from types import SimpleNamespace
from copyhunt.runners.machine import device_lock
from copyhunt.runners.machine.process import Process
device_lock._FOLDER = sys.argv[1]
with device_lock.holding_if_free(SimpleNamespace(uuid="gpu")):
    process = Process(["sleep", "100"], Path(), os.environ, 1 << 30, threading.Event())
    print(flush=True)
    input()
"""


def test_a_gpu_stays_locked_until_a_killed_runners_children_are_dead(tmp_path, monkeypatch):
    def is_free():
        with device_lock.holding_if_free(SimpleNamespace(uuid="gpu")) as is_ours:
            return is_ours

    monkeypatch.setattr(device_lock, "_FOLDER", tmp_path)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path], cwd=ROOT, **pipes) as holder:
        holder.stdout.readline()
        _, supervisor, child = psutil.Process(holder.pid).children(recursive=True)
        supervisor.suspend()  # stands for a child that is slow to die
        holder.kill()
    was_free = is_free()
    supervisor.resume()
    wait_until(is_free)
    assert (was_free, is_alive(child.pid)) == (False, False)


def test_a_running_command_keeps_no_lock_that_we_have_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(device_lock, "_FOLDER", tmp_path)
    with device_lock.holding_if_free(SimpleNamespace(uuid="gpu")):
        process = start("sleep 100")
    with device_lock.holding_if_free(SimpleNamespace(uuid="gpu")) as is_ours:
        process.kill()
    assert is_ours


@pytest.mark.gpu
@pytest.mark.needs("compute-sanitizer")
def test_a_program_under_compute_sanitizer_is_dead_when_its_gpu_is_free(repo, tmp_path):
    pytest.importorskip("cupy")
    program = f"""
        import cupy, os, pathlib, time
        cupy.ones(1 << 28).sum().get()
        if os.environ.get("PYTORCH_NO_CUDA_MEMORY_CACHING"):  # only under the sanitizer
            pathlib.Path("{tmp_path}/started").touch()
            time.sleep(300)
    """
    config = f'[[tests]]\nname = "a"\ncommand = "{sys.executable} hold.py"'
    repo.commit(config=config, files={"hold.py": program})
    with subprocess.Popen(
        command("run", "--repo", repo.path, "--device", "cuda:0"), cwd=ROOT
    ) as run:
        wait_until(lambda: (tmp_path / "started").exists() or run.poll() is not None)
        assert run.poll() is None
        _, _, *children = psutil.Process(run.pid).children(recursive=True)
        run.kill()
    with device_lock.holding(choose_devices("cuda:0", None)[0], no_progress, threading.Event()):
        assert [child for child in children if is_alive(child.pid)] == []
