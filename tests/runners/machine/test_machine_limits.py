"""What a job's cgroup allows, and what an installed PyTorch was built for."""

import os
import sys
import threading
from pathlib import Path

import pytest

from copyhunt.model.job import Job
from copyhunt.model.report import Target
from copyhunt.runners.child.memory.host import available_bytes
from copyhunt.runners.machine import cgroup as limits
from copyhunt.runners.machine.devices import Device
from copyhunt.runners.machine.process import Process
from copyhunt.runners.workspace.built_in import OURS
from copyhunt.runners.workspace.job_config import read_config
from copyhunt.runners.workspace.machine_trouble import has_code_for, why_torch_cannot_run
from copyhunt.runners.workspace.workspace import Workspace

MIB = 1 << 20


@pytest.fixture(autouse=True)
def _eight_cpus(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(f"{text}\n")


def test_with_no_limit_the_machine_is_the_limit(cgroup, monkeypatch, tmp_path):
    whole = (limits.machine_memory_bytes(), 8, 0)
    assert (limits.usable_memory_bytes(), limits.usable_cpus(), limits.oom_kills()) == whole
    monkeypatch.setattr(limits, "_PROC", tmp_path / "absent")
    assert (limits.usable_memory_bytes(), limits.usable_cpus(), limits.oom_kills()) == whole


def test_the_limits_of_an_ancestor_count(cgroup):
    memory = {"memory.max": 100 * MIB, "memory.current": 70 * MIB}
    write(cgroup.job, memory | {"memory.stat": f"anon 1\ninactive_file {10 * MIB}"})
    write(cgroup.job, {"cpu.max": "250000 100000"})
    assert (limits.usable_memory_bytes(), limits.usable_cpus()) == (100 * MIB, 3)
    assert available_bytes() == 40 * MIB


def test_version_1_in_a_container(cgroup, tmp_path):
    mounts = (
        f"1 0 0:1 / {tmp_path}/unified rw - cgroup2 cgroup2 rw",
        f"2 0 0:2 /docker/1 {tmp_path}/cpu rw shared:5 - cgroup cgroup rw,cpu,cpuacct",
        f"3 0 0:3 /docker/1 {tmp_path}/memory rw - cgroup cgroup rw,memory",
    )
    groups = "4:memory:/docker/1\n2:cpu,cpuacct:/docker/1\n0::/"
    write(cgroup.proc, {"cgroup": groups, "mountinfo": "\n".join(mounts)})
    write(tmp_path / "cpu", {"cpu.cfs_quota_us": 200000, "cpu.cfs_period_us": 100000})
    memory = {"memory.limit_in_bytes": 64 * MIB, "memory.usage_in_bytes": 24 * MIB}
    write(tmp_path / "memory", memory | {"memory.oom_control": "under_oom 0\noom_kill 5"})
    assert (limits.usable_memory_bytes(), limits.unused_memory_bytes()) == (64 * MIB, 40 * MIB)
    assert (limits.usable_cpus(), limits.oom_kills()) == (2, 5)


def test_a_kill_for_memory_is_told_from_any_other(cgroup):
    def ending(program):
        process = Process([sys.executable, "-c", program], Path(), {}, 1 << 30, threading.Event())
        process.wait(60)
        process.kill()
        return process.exit_code, process.saw_oom_kill

    assert ending(cgroup.oom_kill) == (-9, True)
    assert ending("import os; os.kill(os.getpid(), 9)") == (-9, False)


@pytest.mark.parametrize(
    ("architectures", "capability", "runs"),
    [
        ("sm_75 sm_80 sm_90 compute_120", 70, False),
        ("sm_50 sm_60 sm_70 sm_90", 70, True),
        ("sm_80 sm_86", 89, True),
        ("sm_80 sm_90", 100, False),
        ("sm_80 compute_90", 100, True),
        ("sm_90a compute_90a", 100, False),
        ("sm_100f", 103, True),
    ],
)
def test_which_builds_have_code_for_a_gpu(architectures, capability, runs):
    assert has_code_for(architectures.split(), capability) == runs


def test_a_v100_is_told_which_pytorch_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def advice(source):
        (tmp_path / "torch.py").write_text(source)
        v100 = Device(Target("Tesla V100", "sm_70", "sm_70"), 0)
        job = Job("1", "smoke", subject=OURS)
        workspace = Workspace(job, read_config(job), v100, threading.Event())
        workspace.folder.mkdir(exist_ok=True)
        with workspace.space:
            return why_torch_cannot_run(workspace)

    build = "__version__ = '2.11.0'\nclass cuda:\n    get_arch_list = lambda: {}"
    assert advice(build.format(["sm_75", "sm_90"])) == (
        "PyTorch 2.11.0 has no code for Tesla V100 (sm_70), only for sm_75, sm_90: "
        "install 2.14 or older in its build for CUDA 12.6 (cu126)"
    )
    assert advice(build.format(["sm_70"])) is None
    assert advice(build.format([])) is None
    assert advice("raise ImportError") is None
