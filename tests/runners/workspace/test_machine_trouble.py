"""Whole runs on machines that lack something: it is never the commit's fault."""

import fcntl
import json
import os
import sys

import pytest

from copyhunt.demo.repository import build_repository
from copyhunt.model.job import GivenConfig, Job, Options
from copyhunt.runners.machine import gpu_watch
from copyhunt.runners.machine.devices import choose_device
from copyhunt.runners.run_jobs import run_jobs
from copyhunt.runners.workspace.cache_limit import in_use
from tests.paths import ROOT
from tests.runners.checking.test_gpu_sanitizer import RAW_KERNEL
from tests.runners.machine.test_sanitizer_versions import real_sanitizer  # noqa: F401
from tests.stand_ins import need_nvrtc_for
from tests.subjects import CONFIG, CORRECT, SMALL, copyhunt_json

pytestmark = pytest.mark.slow

CUPY_CONFIG = CONFIG.replace("numpy", "cupy")
# The stand-in driver's memory is the host's, so NumPy can play CuPy.
CUPY = """
import ctypes, numpy, types

__version__ = "0"
cuda = types.SimpleNamespace(
    UnownedMemory=lambda address, size, *_: (ctypes.c_char * size).from_address(address),
    MemoryPointer=lambda memory, offset: (memory, offset),
    set_allocator=id,
    compiler=None,
)

def ndarray(shape, dtype, pointer, strides):
    return numpy.ndarray(shape, dtype, *pointer, strides)
"""
LAUNCHING = "        import ctypes; ctypes.CDLL('libcuda.so.1').cuLaunchKernel(b'copy')\n"
NO_IMAGE = "CUDA error: no kernel image is available for execution on the device"


@pytest.fixture
def run_on_gpu(gpu_host, repo, tmp_path, monkeypatch):
    need_nvrtc_for(70)
    (tmp_path / "cupy.py").write_text(CUPY)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    def run(*options, status):
        options += ("--suite", "smoke", "--rounds", 0, "--check", "memcheck")
        return copyhunt_json("run", "--repo", repo.path, *options, status=status)

    return run


def test_memory_is_checked_and_faults_are_shrunk_on_an_exclusive_gpu(gpu_host, repo, run_on_gpu):
    gpu_host.make_exclusive()
    wrong = "        dst[-1] = 12345\n"
    repo.commit(python=CORRECT + LAUNCHING + wrong, config=CUPY_CONFIG)
    run = run_on_gpu("--case", SMALL[1], status=1)
    found = {(finding["detector"], finding["kind"]) for finding in run["findings"]}
    assert found == {("values", "wrong_value"), ("memcheck", "illegal_access")}


@pytest.mark.parametrize(("built_for", "outcome"), [("sm_75", "not_checked"), ("sm_70", "faults")])
@pytest.mark.parametrize(
    ("python", "config"),
    [
        (f"{CORRECT}        raise RuntimeError({NO_IMAGE!r})", CUPY_CONFIG),
        (None, f"[[tests]]\nname = 't'\ncommand = 'echo {NO_IMAGE}; exit 1'"),
    ],
    ids=["subject", "test"],
)
def test_no_kernel_image_is_a_fault_only_if_pytorch_has_code_for_the_gpu(
    repo, run_on_gpu, tmp_path, python, config, built_for, outcome
):
    torch = f"__version__ = '2.11.0'\nclass cuda:\n    get_arch_list = lambda: [{built_for!r}]"
    (tmp_path / "torch.py").write_text(torch)
    repo.commit(python=python, config=config)
    cases = ("--case", SMALL[1]) if python else ()
    run = run_on_gpu(*cases, status=1 if outcome == "faults" else 3)
    assert run["outcome"] == outcome
    assert ("cu126" in json.dumps(run["checks"])) == (outcome == "not_checked")


@pytest.mark.parametrize("victim", ["call", "import", "build", "test", "benchmark"])
def test_a_kill_for_lack_of_memory_is_no_finding(cgroup, repo, victim):
    (cgroup.job / "memory.max").write_text(str(2 << 30))
    command = f"'{sys.executable} hog.py'"
    python, config = {
        "call": (f"{CORRECT}        {cgroup.oom_kill}", CONFIG),
        "import": (cgroup.oom_kill, CONFIG),
        "build": (CORRECT, f"{CONFIG}build = {command}"),
        "test": (None, f"[[tests]]\nname = 't'\ncommand = {command}"),
        "benchmark": (None, f"[[benchmarks]]\nname = 'b'\ncommand = {command}"),
    }[victim]
    repo.commit(python=python, config=config, files={"hog.py": cgroup.oom_kill})
    report = repo.run(SMALL if python else ())
    assert (report.outcome, report.findings) == ("not_checked", ())
    assert "2.0 GiB that this job has: ask Slurm" in report.checks[0].reason


@pytest.mark.parametrize(
    ("limits", "outcome"), [("", "not_checked"), ("[limits]\nmemory_gib = 0.25", "faults")]
)
def test_only_the_projects_own_memory_limit_gives_a_finding_in_a_small_job(
    cgroup, repo, limits, outcome
):
    (cgroup.job / "memory.max").write_text(str(1 << 29))
    hog = "        import time; held = b'x' * 2**28; time.sleep(600)"
    repo.commit(python=CORRECT + hog, config=CONFIG + limits)
    assert repo.run(SMALL[1:], checks=("values",)).outcome == outcome


def test_the_gpu_is_looked_at_while_a_benchmark_command_runs(repo, tmp_path, monkeypatch):
    """The command ends only once that has happened."""
    running, seen = tmp_path / "running", tmp_path / "seen"

    def look(_):
        if running.exists():
            seen.touch()

    monkeypatch.setattr(gpu_watch.GpuWatch, "look", look)
    results = {"context": {}, "benchmarks": [{"name": "a", "real_time": 1, "time_unit": "us"}]}
    script = f"""
        if [ -e checked ]; then touch {running}; until [ -e {seen} ]; do sleep 0.1; done; fi
        touch checked; rm -f {running}
        echo '{json.dumps(results)}'
    """
    config = "[[benchmarks]]\nname = 'b'\ncommand = 'sh b.sh'\n[limits]\ncheck_seconds = 60"
    repo.commit(config=config, files={"b.sh": script})
    assert (len(repo.run((), rounds=1).timings), seen.exists()) == (1, True)


def test_a_shared_lock_is_taken_as_nfs_allows(tmp_path, monkeypatch):
    """NFS turns flock into a POSIX lock, which minds how its file was opened."""
    monkeypatch.setattr("fcntl.flock", fcntl.lockf)
    with in_use(tmp_path / "checkout"):
        assert (tmp_path / "checkout.used").exists()


@pytest.mark.gpu
@pytest.mark.usefixtures("real_sanitizer")
def test_each_sanitizer_finds_an_over_read_at_its_line(repo):
    repo.commit(python=RAW_KERNEL, config=CUPY_CONFIG)
    [finding] = repo.run(device=choose_device("cuda:0")).findings
    assert (finding.detector, finding.file, finding.line) == ("memcheck", "mycopy.py", 6)


BUILD_FOR_V100 = """
from pathlib import Path
from copyhunt.kernels.backends.nvrtc import installed

folder = Path("minicopy").absolute()
source = "".join(f'#include "{path}"\\n' for path in sorted(folder.glob("*.cu")))
compiler = next(each for each in installed() if 70 in each.architectures)
ptx, _ = compiler.compile(source, {}, "compute_70", f"-I{folder}")
(folder / "kernels.cubin").write_bytes(ptx)
"""


@pytest.mark.gpu
@pytest.mark.usefixtures("real_sanitizer")
def test_each_sanitizer_finds_the_demos_over_read_in_a_v100s_code(tmp_path):
    need_nvrtc_for(70)
    faulty = build_repository(tmp_path / "demo")[4][0]
    (script := tmp_path / "build.py").write_text(BUILD_FOR_V100)
    build = f"PYTHONPATH={ROOT}:$PYTHONPATH {sys.executable} {script}"
    text = f'[subject]\nentry = "minicopy:foreach_copy"\nreads_arch = true\nbuild = "{build}"'
    options = Options(("length/1/float16>float32",), 0, config=GivenConfig("v100.toml", text))
    job = Job(faulty, "smoke", repository=str(tmp_path / "demo"), options=options)
    [report] = run_jobs([job], choose_device("cuda:0", "sm_70"))
    assert [(f.detector, f.access, f.file, f.line) for f in report.findings] == [
        ("memcheck", "read", "minicopy/fused_cast.cu", 31)
    ], (report.checks, report.build_error)
