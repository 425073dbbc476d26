"""Runs the kernel's own tests again, in a process that a sanitizer watches."""

import os
import subprocess
import sys

import pytest

from copyhunt.config.suites import ALL_TOOLS
from copyhunt.importers.sanitizer_log import read_sanitizer_log
from copyhunt.kernels import CompileError
from copyhunt.kernels.backends.nvrtc import choose_compiler
from copyhunt.runners.checking.detectors.address_sanitizer import asan_environment
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.machine.devices import choose_device
from copyhunt.runners.machine.sanitizers.versions import choose_sanitizer
from tests.paths import ROOT

pytestmark = pytest.mark.slow

PROPERTIES = "tests/kernels/test_properties.py"
CAST_TABLE = "tests/kernels/test_casts.py::test_every_recorded_cast_is_bit_exact"
ONE_SHOT = "tests/kernels/test_one_shot.py::test_common_lists_never_reach_the_planner"
LAYOUTS = "tests/kernels/test_layouts.py::test_every_layout_of_the_suites"


def run_tests(library, env, wrapper=(), before=""):
    tests = [PROPERTIES, CAST_TABLE, LAYOUTS, ONE_SHOT]
    arguments = [*tests, "-k", library, "-xq", "-p", "no:cacheprovider"]
    program = f"{before}\nimport pytest\nraise SystemExit(pytest.main({arguments}))"
    env = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")} | env
    command = [*wrapper, sys.executable, "-c", program]
    result = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    assert "9 passed" in result.stdout


@pytest.mark.needs("g++")
def test_clean_under_address_sanitizer():
    env, _ = asan_environment()
    run_tests("numpy", env | {"PATH": env["PATH"] + os.pathsep + os.environ["PATH"]})


@pytest.mark.gpu
@pytest.mark.parametrize("arch", ["native", "sm_70"])
@pytest.mark.parametrize("tool", ALL_TOOLS)
def test_clean_under_compute_sanitizer(tool, arch, tmp_path):
    device, log = choose_device("cuda:0"), tmp_path / "log"
    try:
        sanitizer = choose_sanitizer(device)
        if arch != "native":
            choose_compiler(device.capability, 70, device.driver)
    except (UnavailableError, CompileError) as error:
        pytest.skip(str(error))
    wrapper = [sanitizer.path, f"--tool={tool}", f"--log-file={log}", "--report-api-errors=no"]
    wrapper += ["--padding=4096"] if tool == "memcheck" else []
    env = {"COPYHUNT_ARCH": "" if arch == "native" else arch}
    run_tests("cupy", env, wrapper, before="import cupy; cupy.cuda.set_allocator(None)")
    assert read_sanitizer_log(log.read_text()).outcome == "clean", log.read_text()[:3000]
