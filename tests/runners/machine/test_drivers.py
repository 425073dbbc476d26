"""Hosts whose driver is broken or old, and whose GPUs are old, sliced or exclusive."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from copyhunt.model.report import Target
from copyhunt.runners.machine.device_lock import holding_if_free
from copyhunt.runners.machine.devices import HOST_DEVICE, Device, choose_device
from copyhunt.runners.machine.gpu_sharing import checks_at_once, make_room
from copyhunt.support.locks import locked
from tests.paths import ROOT
from tests.stand_ins import need_nvrtc_for
from tests.subjects import copyhunt, copyhunt_json

pytestmark = pytest.mark.slow

MISMATCH = "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH (803)"


def python(program):
    return subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)


def chosen(name, field):
    """In a fresh process, which alone loads the stand-in driver."""
    result = python(
        "import json; from copyhunt.runners.machine.devices import choose_devices\n"
        f"print(json.dumps([device.{field} for device in choose_devices({name!r})]))"
    )
    return json.loads(result.stdout), result.stderr


def doctor():
    result = copyhunt("doctor", "--json")
    return result.returncode, {item["name"]: item for item in json.loads(result.stdout)["items"]}


def test_a_driver_with_no_device_means_the_host(gpu_host):
    gpu_host.has(init_error=100)
    assert chosen("all", "name") == (["host"], "")


@pytest.mark.parametrize(
    "arguments", [("nightly",), ("runner", "--server", "http://127.0.0.1:9", "--drain")]
)
def test_any_other_error_stops_the_command_with_its_name(gpu_host, monkeypatch, arguments):
    gpu_host.has(init_error=803)
    monkeypatch.setenv("COPYHUNT_TOKEN", "ch_unused")
    result = copyhunt(*arguments)
    assert result.returncode == 3
    assert MISMATCH in result.stderr and "reboot" in result.stderr
    assert "Traceback" not in result.stderr


def test_doctor_names_the_drivers_error_and_the_host_can_still_be_chosen(gpu_host):
    gpu_host.has(init_error=803)
    status, items = doctor()
    assert (status, items["GPU"]["found"]) == (3, None)
    assert MISMATCH in items["GPU"]["advice"]
    assert chosen("host", "name") == (["host"], "")


def test_driver_470_is_told_to_upgrade(gpu_host):
    gpu_host.has(version=11040)
    status, items = doctor()
    assert status == 3
    for name in ("driver", "NVRTC", "compute-sanitizer"):
        assert "525" in items[name]["advice"]
        assert "pip install" not in items[name]["advice"]


@pytest.mark.slow
def test_doctor_catches_a_planted_fault_or_says_that_it_was_missed(gpu_host):
    need_nvrtc_for(70)
    assert doctor()[1]["compute-sanitizer"]["found"].endswith("which caught a planted fault")
    gpu_host.use_sanitizer(then=": the program runs unwatched")
    status, items = doctor()
    assert (status, items["compute-sanitizer"]["found"]) == (3, None)
    assert "missed a planted fault" in items["compute-sanitizer"]["advice"]


def test_doctor_leaves_a_gpu_alone_while_a_job_has_it(gpu_host):
    [uuid], _ = chosen("all", "uuid")
    with holding_if_free(replace(HOST_DEVICE, uuid=uuid)):
        assert "no planted fault was tried" in doctor()[1]["compute-sanitizer"]["found"]


def test_mig_slices_have_identities_of_their_own(gpu_host):
    gpu_host.has((80, 80))
    whole, _ = chosen("all", "uuid")
    gpu_host.has((80, 80), mig=True)
    slices, _ = chosen("all", "uuid")
    assert [uuid[:4] for uuid in whole + slices] == ["GPU-", "GPU-", "MIG-", "MIG-"]
    assert slices[0][:12] != slices[1][:12]  # as much as a runner's name holds


def test_a_gpu_that_is_too_old_is_passed_over(gpu_host):
    gpu_host.has((61, 70))
    names, warning = chosen("all", "name")
    assert names == chosen(None, "name")[0] == ["cuda:1"]
    assert "cuda:0 is a Stand-in (sm_61), and sm_70 or newer is needed" in warning


@pytest.mark.slow
def test_a_gpu_that_is_too_old_checks_nothing_and_says_why(gpu_host):
    gpu_host.has((61,))
    assert "sm_70 or newer" in copyhunt_json("nightly", status=3)["error"]
    run = copyhunt_json("run", "--subject", "copyhunt", "--suite", "smoke", status=3)
    assert run["outcome"] == "not_checked"
    assert "sm_70 or newer" in run["checks"][0]["reason"]
    assert doctor()[1]["GPU"]["found"] is None


def test_a_process_waits_for_an_exclusive_gpu_and_then_says_who_has_it(gpu_host):
    assert chosen("all", "is_exclusive")[0] == [False]
    context = gpu_host.make_exclusive()
    assert chosen("all", "is_exclusive")[0] == [True]
    start = "from copyhunt.runners.child.memory import gpu as m; {}; m.GpuMemory('')"
    with locked(context):
        refused = python(start.format("m._EXCLUSIVE_WAIT_SECONDS = 0"))
    assert "EXCLUSIVE_PROCESS mode and another process has it" in refused.stderr
    # The holder lets go in the first pause between two attempts.
    holder = (
        f"import fcntl; held = open('{context}.lock'); fcntl.flock(held, fcntl.LOCK_EX); "
        "m.time.sleep = lambda _: (held.close(), print('paused'))"
    )
    waited = python(start.format(holder))
    assert (waited.returncode, waited.stdout) == (0, "paused\n")


@pytest.mark.parametrize(("is_exclusive", "expected"), [(True, [0, 1]), (False, [])])
def test_processes_take_turns_only_on_an_exclusive_gpu(is_exclusive, expected):
    device, stopped = Device(Target("GPU", "sm_70", "sm_70"), 0, is_exclusive=is_exclusive), []
    for number in range(3):
        make_room(device, lambda number=number: stopped.append(number))
    assert stopped == expected
    assert checks_at_once(device) == (1 if is_exclusive else checks_at_once(HOST_DEVICE))


@pytest.mark.gpu
def test_nvml_knows_the_gpu_by_our_uuid_and_agrees_on_its_mode():
    import pynvml

    device = choose_device("cuda:0")
    pynvml.nvmlInit()
    mode = pynvml.nvmlDeviceGetComputeMode(pynvml.nvmlDeviceGetHandleByUUID(device.uuid))
    assert device.is_exclusive == (mode == pynvml.NVML_COMPUTEMODE_EXCLUSIVE_PROCESS)
