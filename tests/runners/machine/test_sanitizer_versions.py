"""Our options and trials, against the real compute-sanitizer of each CUDA version.

TEST_SANITIZERS names a folder with one conda-forge `cuda-sanitizer-api` for each version, as in
12.4/bin/compute-sanitizer. .ci/run sets it up.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from copyhunt.config.suites import ALL_TOOLS
from copyhunt.importers.sanitizer_log import read_sanitizer_log
from copyhunt.model.report import Target
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.machine.devices import HOST_DEVICE, Device, choose_device
from copyhunt.runners.machine.sanitizers.versions import choose_sanitizer, tool_command
from tests.stand_ins import write_sanitizer
from tests.subjects import copyhunt, copyhunt_json

pytestmark = pytest.mark.slow

VERSIONS = ("12.1", "12.4", "12.6", "12.9")
V100 = Device(Target("Tesla V100", "sm_70", "sm_70"), 0, (12, 4))
# What the checks of a subject and of a test command add to the options.
ADDED = (
    ["--target-processes=application-only", "--print-limit=0"],
    ["--target-processes=all", "--print-limit=1000"],
)


@pytest.fixture(params=VERSIONS)
def real_sanitizer(request, monkeypatch):
    folder = Path(os.environ.get("TEST_SANITIZERS", "absent"), request.param).absolute()
    if not (folder / "bin" / "compute-sanitizer").exists():
        pytest.skip(f"TEST_SANITIZERS has no compute-sanitizer {request.param}")
    monkeypatch.setenv("COPYHUNT_SANITIZER", str(folder / "bin" / "compute-sanitizer"))
    return folder


@pytest.mark.parametrize("tool", ALL_TOOLS)
def test_each_version_accepts_our_options(real_sanitizer, tool, tmp_path):
    log = tmp_path / "100% log"
    command = tool_command(HOST_DEVICE, tool, log)
    for added in ADDED:
        log.unlink(missing_ok=True)
        arguments = [*command, *added, "/bin/true"]
        result = subprocess.run(arguments, capture_output=True, text=True, timeout=120)
        # It names a refused option on stderr, and opens its log only once all are accepted.
        assert result.stderr == ""
        assert log.read_text().startswith("========= COMPUTE-SANITIZER")
    log.unlink()
    refused = subprocess.run([*command, "--no-such-option", "/bin/true"], capture_output=True)
    assert (b"--no-such-option" in refused.stderr, log.exists()) == (True, False)
    usage = subprocess.run([command[0], "--help"], capture_output=True, text=True).stdout
    assert ("--strip-paths=no" in command) == ("--strip-paths" in usage)
    assert "--launch-timeout=0" in command
    assert "zero forces compute-sanitizer to wait infinitely" in usage


def test_doctor_refuses_one_that_lacks_its_libraries(real_sanitizer, tmp_path, monkeypatch):
    """The nvidia-cuda-sanitizer-api-cu12 wheel lays its program out like this."""
    alone = shutil.copy(real_sanitizer / "compute-sanitizer" / "compute-sanitizer", tmp_path)
    monkeypatch.setenv("COPYHUNT_SANITIZER", alone)
    output = copyhunt("doctor").stdout
    assert "compute-sanitizer: not found" in output
    assert "cannot start" in output and "injection library" in output
    assert "cuda-sanitizer-api=12.9" in output


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        ("echo 'unrecognised option' >&2; exit 255", "status 255: unrecognised option"),
        ("""echo '========= Error: Incompatible driver' >> "$log" """, "Incompatible driver"),
    ],
)
def test_the_first_that_starts_is_chosen_and_tried_once(
    gpu_host, tmp_path, monkeypatch, trouble, reason
):
    broken = write_sanitizer(tmp_path / "first" / "compute-sanitizer", trouble)
    with monkeypatch.context() as patch, pytest.raises(UnavailableError, match=reason):
        patch.setenv("COPYHUNT_SANITIZER", str(broken))
        choose_sanitizer(V100)
    starts = tmp_path / "starts"
    sound = write_sanitizer(tmp_path / "cuda/bin/compute-sanitizer", f"echo >> {starts}")
    monkeypatch.delenv("COPYHUNT_SANITIZER")
    monkeypatch.setenv("PATH", f"{broken.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CUDA_PATH", str(tmp_path / "cuda"))
    assert choose_sanitizer(V100).path == choose_sanitizer(V100).path == str(sound)
    assert starts.read_text() == "\n"


def test_a_single_crash_does_not_rule_a_sanitizer_out(gpu_host, tmp_path):
    crashed = tmp_path / "crashed"
    gpu_host.use_sanitizer(f"[ -e {crashed} ] || {{ touch {crashed}; kill -KILL $$; }}")
    assert (choose_sanitizer(V100).name, crashed.exists()) == ("2024.1.1", True)


@pytest.mark.gpu
def test_doctor_catches_a_planted_fault_with_each_version(real_sanitizer):
    items = {item["name"]: item for item in copyhunt_json("doctor")["items"]}
    assert items["compute-sanitizer"]["found"].endswith("which caught a planted fault")


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("program", "outcome"),
    [
        # The tool's own default gives up after 10 s.
        ("import time; time.sleep(12); import cupy; cupy.zeros(1).get()", "clean"),
        ("print('never reaches CUDA')", "not_checked"),
    ],
)
def test_a_program_may_take_its_time_to_reach_cuda(program, outcome, tmp_path):
    command = [*tool_command(choose_device("cuda:0"), "memcheck", tmp_path / "log"), *ADDED[0]]
    subprocess.run([*command, sys.executable, "-c", program], timeout=120)
    assert read_sanitizer_log((tmp_path / "log").read_text()).outcome == outcome
