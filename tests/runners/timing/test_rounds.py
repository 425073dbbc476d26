import os
import subprocess
import sys
import threading
from dataclasses import replace
from types import SimpleNamespace
from uuid import uuid4

import pytest

from copyhunt.config.file import TimingConfig
from copyhunt.model.job import Against
from copyhunt.model.report import Target, Timing
from copyhunt.runners.machine import device_lock, gpu_watch
from copyhunt.runners.machine.devices import HOST_DEVICE, Device
from copyhunt.runners.machine.gpu_watch import GpuWatch, looking_meanwhile, own_gpu_processes
from copyhunt.runners.machine.process import CancelledError
from copyhunt.runners.progress import no_progress
from copyhunt.runners.testable import Round
from copyhunt.runners.timing.alternation import alternate
from copyhunt.runners.timing.rounds import Rounds
from tests.subjects import CONFIG

GPU = Device(Target("NVIDIA H100", "sm_90", "sm_90"), 0, uuid="GPU-1")


class Nvml:
    """Has only queries, so anything that would change a setting fails."""

    NVMLError = LookupError
    pids, reasons, clock = (), 0, 1980
    ours = (100,)  # in a container, NVML lists our processes under other ids

    def __getattr__(self, name):
        return lambda *_: {
            "nvmlDeviceGetHandleByUUID": 1,
            "nvmlDeviceGetComputeRunningProcesses": [SimpleNamespace(pid=n) for n in self.pids],
            "nvmlDeviceGetCurrentClocksThrottleReasons": self.reasons,
            "nvmlDeviceGetClockInfo": self.clock,
            "nvmlDeviceGetMaxClockInfo": 1980,
        }[name]


@pytest.fixture
def nvml(monkeypatch):
    nvml = Nvml()
    monkeypatch.setattr(gpu_watch, "own_gpu_processes", lambda _: set(nvml.ours))
    return nvml


class Sampler:
    def __init__(self, times, log=None, during=lambda _: None):
        self.times, self.log, self.during, self.count = times, log, during, 0

    def sample(self, only, look):
        self.count += 1
        self.during(self.count)
        look()
        if self.log is not None:
            self.log.append(self)
        cases = [case for case in self.times if only is None or case in only]
        return Round([Timing(case, "", 0, ((self.times[case](self.count),),)) for case in cases])


@pytest.mark.parametrize(
    ("before", "during", "expected"),
    [
        ((), {"pids": (7,)}, None),
        ((6,), {"pids": (7,)}, None),  # the last round's child, on its way out
        ((5,), {"pids": (5, 7)}, "another process used the GPU"),
        ((), {"pids": (7, 8)}, "another process used the GPU"),
        ((), {"pids": (7,), "ours": ()}, "another process used the GPU"),
        ((), {"pids": (7, 8), "ours": (100, 101)}, None),  # a command may have several
        ((), {"pids": (100, 8), "ours": (100, 101)}, "another process used the GPU"),
        ((), {"reasons": 0x4, "clock": 200, "ours": ()}, None),  # idle, after our child has gone
        ((), {"reasons": 0x4, "clock": 1800}, None),
        ((), {"reasons": 0x4, "clock": 1000}, "the GPU was throttled by its power limit"),
        ((), {"reasons": 0x40}, "the GPU was throttled by heat"),
    ],
)
def test_what_disturbs_a_round(nvml, before, during, expected):
    watch = GpuWatch(GPU, nvml)
    nvml.pids = before
    watch.start_round()
    vars(nvml).update(during)
    watch.look()
    assert watch.disturbance == expected


@pytest.mark.parametrize(("pids", "expected"), [((7, 8), False), ((7, 8, 9), True)])
def test_our_waiting_processes_disturb_no_round_and_hide_no_stranger(nvml, pids, expected):
    watch = GpuWatch(GPU, nvml)
    with watch.starting_ours():
        nvml.pids, nvml.ours = pids, (100, 101)
    watch.start_round()
    watch.look()
    assert bool(watch.disturbance) == expected


def test_rounds_that_load_side_by_side_each_have_a_process_and_start_once_all_are_idle(
    repo, tmp_path, monkeypatch
):
    monkeypatch.setattr("copyhunt.runners.timing.subject_sampler.loads_at_once", lambda _: 3)
    log = tmp_path / "log"
    subject = f"""
        import functools, os

        @functools.cache
        def note(event):
            with open({str(log)!r}, "a") as file:
                print(event, os.getpid(), file=file)

        note("load")

        def foreach_copy(dsts, srcs):
            note("call")
            for dst, src in zip(dsts, srcs):
                dst[...] = src
        """
    repo.commit(python=subject, config=CONFIG)
    [timing] = repo.run(("time/small/float32>float32",), checks=("values",), rounds=4).timings
    events = [line.split() for line in log.read_text().splitlines()][2:]  # after the values check
    assert [event for event, _ in events] == [*["load"] * 2, *["call"] * 4]
    assert len({pid for event, pid in events if event == "call"}) == len(timing.call) == 4


def test_a_mig_slice_is_throttled_with_its_whole_gpu(nvml):
    nvml.nvmlDeviceGetDeviceHandleFromMigDeviceHandle = {1: "whole"}.__getitem__
    nvml.nvmlDeviceGetCurrentClocksThrottleReasons = {"whole": 0x40}.__getitem__
    watch = GpuWatch(replace(GPU, uuid="MIG-1"), nvml)
    watch.look()
    assert watch.disturbance == "the GPU was throttled by heat"


def test_a_command_is_watched_while_it_runs(nvml):
    watch, has_looked = GpuWatch(GPU, nvml), threading.Event()
    watch.start_round()
    nvml.reasons = 0x40
    with looking_meanwhile(lambda: (watch.look(), has_looked.set())):
        assert has_looked.wait(60)
        nvml.reasons, nvml.ours = 0, ()
    assert watch.disturbance == "the GPU was throttled by heat"


def test_only_our_children_that_use_this_gpu_are_ours(tmp_path):
    def start(gpu, name):
        program = f"file = open({str(tmp_path / name)!r}, 'w'); print(flush=True); input()"
        child = subprocess.Popen(
            [sys.executable, "-c", program],
            env=os.environ | {"CUDA_VISIBLE_DEVICES": gpu},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        child.stdout.readline()
        return child

    children = [start("0", "nvidiactl"), start("1", "nvidia-uvm"), start("0", "libcuda.so.1")]
    found = own_gpu_processes(GPU)
    for child in children:
        child.communicate(b"\n")
    assert [child.pid in found for child in children] == [True, False, False]


def test_a_disturbed_round_is_retaken_and_then_flagged(nvml):
    sampler = Sampler(
        {"a": float}, during=lambda n: setattr(nvml, "reasons", 0x40 * (n not in (1, 3)))
    )
    rounds = Rounds([sampler], GpuWatch(GPU, nvml))
    for _ in range(3):
        rounds.take_one(sampler)
    assert rounds.timings()[0].call == ((1,), (3,), (6,))
    assert rounds.disturbances() == ("the GPU was throttled by heat in 1 round",)


def test_rounds_alternate_at_random_and_are_added_only_where_the_verdict_is_unclear():
    log, times = [], {"quiet": lambda n: 1 + n * 1e-6, "noisy": lambda n: 1 + 2 * (n % 2)}
    sides = [Rounds([Sampler(times, log)], GpuWatch(HOST_DEVICE)) for _ in range(2)]
    alternate(
        *sides, Against("base"), TimingConfig(max_rounds=32), no_progress, at_least=0, on_host=False
    )
    assert [[len(timing.call) for timing in side.timings()] for side in sides] == [[4, 32]] * 2
    assert all(first is not second for first, second in zip(log[::2], log[1::2], strict=True))
    assert len(set(log[::2])) == 2


def test_one_job_holds_a_gpu_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(device_lock, "_FOLDER", tmp_path)
    cancelled = threading.Event()
    cancelled.set()

    def holding(device):
        return device_lock.holding(device, no_progress, cancelled)

    with (
        holding(GPU),
        holding(replace(GPU, uuid=str(uuid4()))),
        pytest.raises(CancelledError),
        holding(GPU),
    ):
        pass
    with holding(GPU):
        pass


def test_machines_that_share_a_home_time_side_by_side_and_a_wait_can_be_cancelled(monkeypatch):
    cancelled, stages = threading.Event(), []
    cancelled.set()

    def timing_on(node, device):
        monkeypatch.setattr("platform.node", lambda: node)
        return device_lock.timing_lock(device, lambda *stage: stages.append(stage), cancelled)

    with (
        timing_on("node1", GPU),
        timing_on("node2", replace(GPU, uuid="GPU-2")),
        timing_on("node1", HOST_DEVICE),
        timing_on("node2", HOST_DEVICE),
    ):
        stages.clear()
        with pytest.raises(CancelledError), timing_on("node2", HOST_DEVICE):
            pass
    assert stages == [("waiting for another job's timing", 0, 1)]
