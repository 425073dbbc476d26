"""A driver and a compute-sanitizer for the GPU hosts that the tests cannot have."""

import os
import random
import shutil
import subprocess

import pytest

from copyhunt.kernels.backends import nvrtc
from tests.paths import DATA

SANITIZER = """#!/bin/sh
[ "$1" = --version ] && exec echo Version {version}
while [ "${{1#--}}" != "$1" ]; do
  case "$1" in --log-file=*) log="${{1#*=}}" ;; esac
  shift
done
echo '========= COMPUTE-SANITIZER' > "$log"
{then}
exec "$@"
"""
WATCHING = 'export STAND_IN_SANITIZER_LOG="$log"'


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def write_sanitizer(path, then=WATCHING, version="2024.1.1"):
    return write_program(path, SANITIZER.format(version=version, then=then))


def need_nvrtc_for(capability):
    if not any(capability in compiler.architectures for compiler in nvrtc.installed()):
        pytest.skip(f"no NVRTC for sm_{capability} is installed")


def build_driver(folder):
    if not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    source, library = DATA / "stand_in_driver.c", folder / "libcuda.so.1"
    subprocess.run(["gcc", "-shared", "-fPIC", source, "-o", library], check=True)
    return folder


class GpuHost:
    """What the processes that a test starts will find. The test's own process is unchanged."""

    def __init__(self, driver_folder, tmp_path, monkeypatch):
        self._tmp_path, self._monkeypatch = tmp_path, monkeypatch
        self._serial = random.randrange(1 << 30)  # a GPU's lock is shared by all tests
        monkeypatch.setenv("LD_LIBRARY_PATH", str(driver_folder), prepend=os.pathsep)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        self.use_sanitizer()
        self.has()

    def has(self, capabilities=(70,), *, version=12040, init_error=0, mig=False):
        settings = {
            "CAPABILITIES": ",".join(map(str, capabilities)),
            "COUNT": len(capabilities),
            "VERSION": version,
            "INIT_ERROR": init_error,
            "MIG": int(mig),
            "SERIAL": self._serial,
        }
        for name, value in settings.items():
            self._monkeypatch.setenv(f"STAND_IN_{name}", str(value))

    def make_exclusive(self):
        lock = self._tmp_path / "context"
        self._monkeypatch.setenv("STAND_IN_EXCLUSIVE_LOCK", f"{lock}.lock")
        return lock

    def use_sanitizer(self, then=WATCHING):
        program = write_sanitizer(self._tmp_path / "stand-in" / "compute-sanitizer", then)
        self._monkeypatch.setenv("COPYHUNT_SANITIZER", str(program))


class Cgroup:
    """The files of a cgroup v2, as Slurm lays them out: the job has limits, and its task none."""

    def __init__(self, folder):
        self.proc, self.job = folder / "proc", folder / "fs" / "job"
        self.task = self.job / "task"
        self.proc.mkdir(parents=True)
        self.task.mkdir(parents=True)
        (self.proc / "cgroup").write_text("0::/job/task\n")
        (self.proc / "mountinfo").write_text(
            f"1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 0:26 / {folder}/fs rw - cgroup2 cgroup2 rw\n"
        )
        (self.task / "memory.max").write_text("max\n")
        (self.task / "cpu.max").write_text("max 100000\n")
        self.events = self.task / "memory.events"
        self.events.write_text("oom 0\noom_kill 0\n")
        # Python that does what the kernel does when the job's memory runs out.
        self.oom_kill = (
            f"import os, pathlib; events = pathlib.Path({str(self.events)!r}); "
            "kills = int(events.read_text().split()[-1]); "
            "events.write_text(f'oom_kill {kills + 1}'); os.kill(os.getpid(), 9)"
        )
