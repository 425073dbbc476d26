"""Tries a compute-sanitizer on small programs, since its version does not show that it works."""

import os
import sys
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

import copyhunt
from copyhunt.importers.sanitizer_log import read_sanitizer_log
from copyhunt.importers.sanitizer_text import MARK, read_records
from copyhunt.runners.machine.cgroup import usable_memory_bytes
from copyhunt.runners.machine.devices import Device
from copyhunt.runners.machine.process import Process
from copyhunt.runners.machine.sanitizers.options import Version, options_for

_SECONDS = 60
_ATTEMPTS = 3
_OUR_FOLDER = str(Path(copyhunt.__file__).parent.parent)

# It makes no context, so it disturbs no other job and needs no turn on an exclusive GPU.
_REACH_THE_DRIVER = "import ctypes; ctypes.CDLL('libcuda.so.1').cuInit(0)"
_PLANTED_FAULT = """
import sys
sys.path.insert(0, sys.argv[1])
from copyhunt.runners.child.memory.gpu import GpuMemory
memory, tool = GpuMemory(sys.argv[2]), sys.argv[3]
with memory.allocate(100) as start:
    memory.plant(tool, start if tool == "initcheck" else start + 100)
"""


@dataclass(frozen=True)
class _Trial:
    log: str
    failure: str | None  # how it ended, unless that was with status 0
    has_crashed: bool = False


def why_cannot_start(path: str, version: Version, device: Device) -> str | None:
    """With no GPU, even a sound one runs nothing. It then only has to get as far as trying."""
    program = _REACH_THE_DRIVER if device.is_gpu else "pass"
    for _ in range(_ATTEMPTS):  # that of CUDA 12.9 sometimes crashes if its program ends at once
        trial = _run(path, version, device, "-I", "-S", "-c", program)
        if not trial.has_crashed:
            break
    return trial.failure or (_complaint(trial.log) if device.is_gpu else None)


def why_planted_fault_is_missed(path: str, version: Version, device: Device) -> str | None:
    """The caller holds the GPU."""
    trial = _run(path, version, device, *planted_program(device, "memcheck")[1:])
    if any(fault.kind == "illegal_access" for fault in read_sanitizer_log(trial.log).faults):
        return None
    return trial.failure or _complaint(trial.log) or "it reported nothing"


def planted_program(device: Device, tool: str) -> list[str]:
    """A command that commits the fault that the tool looks for."""
    harness = str(device.build_harness_kernels())
    return [sys.executable, "-P", "-c", _PLANTED_FAULT, _OUR_FOLDER, harness, tool]


def _run(path: str, version: Version, device: Device, *arguments: str) -> _Trial:
    with tempfile.TemporaryDirectory(prefix="copyhunt-") as folder:
        log_path = Path(folder) / "log"
        options = [*options_for(version, "memcheck", log_path), "--require-cuda-init=no"]
        command = [os.path.abspath(path), *options, sys.executable, *arguments]
        env = os.environ | device.environment()
        process = Process(command, Path(folder), env, usable_memory_bytes(), threading.Event())
        ending = process.finish(_SECONDS)
        log = log_path.read_text(errors="replace") if log_path.exists() else ""
    if ending.overrun:
        return _Trial(log, f"it {ending.trouble}")
    if not ending.code:
        return _Trial(log, None)
    last_words = _last_line(ending.output) or _complaint(log) or _last_line(log)
    return _Trial(log, f"it {ending.trouble}: {last_words}".removesuffix(": "), ending.code < 0)


def _complaint(log: str) -> str | None:
    return read_records(log)[1]


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].removeprefix(MARK).strip()[:200]
