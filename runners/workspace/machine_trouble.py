"""Tells a failure that this machine caused from one that the revision caused."""

import re
import subprocess
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from copyhunt.runners.machine.cgroup import machine_memory_bytes, usable_memory_bytes
from copyhunt.runners.machine.devices import Device
from copyhunt.runners.machine.process import Overrun, Process

if TYPE_CHECKING:
    from copyhunt.runners.workspace.workspace import Workspace

_NO_KERNEL_IMAGE = "no kernel image is available"  # CUDA's words for its error 209
# What a Python build prints when it fails for want of something on this machine.
_ADVICE = {
    r"Python\.h: No such file|'Python\.h' file not found": (
        "the interpreter has no C headers: install your distribution's python3-dev"
    ),
    r"error: command '[^']*' failed: No such file"
    r"|error: \[Errno 2\] No such file or directory: '[^']*\b(gcc|cc|g\+\+|c\+\+|nvcc)'": (
        "the build's compiler was not found: install it"
    ),
    r"CUDA_HOME environment variable is not set": (
        "the build needs the CUDA toolkit: install it, or set CUDA_HOME"
    ),
    r"(?s)Retrying \(Retry\(total=0.*No matching distribution|OSError: .*Max retries exceeded": (
        "pip cannot reach its index: install the project's requirements for the interpreter"
    ),
    r"No space left on device": "the disk is full: free some, or move COPYHUNT_HOME",
}

_QUERY = "import torch; print(); print(torch.__version__, *torch.cuda.get_arch_list())"
_QUERY_SECONDS = 120
_BUILD_FOR_VOLTA = "2.14 or older in its build for CUDA 12.6 (cu126)"
_ARCHITECTURE = re.compile(r"(sm|compute)_(\d+)([a-z]?)")


def machine_trouble(
    workspace: "Workspace", process: Process, overrun: Overrun | None, output: str
) -> str | None:
    """After `process` has failed: what the machine lacks and how to get it, if that was why."""
    usable = usable_memory_bytes()
    is_confined = usable < machine_memory_bytes()
    # Unless the project has set a limit, ours is a share of whatever the job was given.
    broke_jobs_limit = (
        overrun == "memory" and is_confined and not workspace.config.limits.memory_gib
    )
    if process.saw_oom_kill or broke_jobs_limit:
        remedy = (
            "ask Slurm, Kubernetes or Docker for more"
            if is_confined
            else "free some, or use a larger machine"
        )
        return f"memory ran short with the {usable / 2**30:.1f} GiB that this job has: {remedy}"
    if workspace.device.is_gpu and _NO_KERNEL_IMAGE in output:
        return why_torch_cannot_run(workspace.python, workspace.environment(), workspace.device)
    return None


def what_the_machine_lacks(output: str) -> str | None:
    return next((advice for sign, advice in _ADVICE.items() if re.search(sign, output)), None)


def why_torch_cannot_run(python: str, env: Mapping[str, str], device: Device) -> str | None:
    """None also if that interpreter has no PyTorch for CUDA."""
    try:
        answer = subprocess.run(
            [python, "-c", _QUERY], env=env, capture_output=True, text=True, timeout=_QUERY_SECONDS
        )
        version, *architectures = answer.stdout.splitlines()[-1].split()
    except (OSError, subprocess.TimeoutExpired, IndexError, ValueError):
        return None
    if not architectures or has_code_for(architectures, device.capability):
        return None
    build = _BUILD_FOR_VOLTA if device.capability < 75 else f"a build for {device.target.arch}"
    return (
        f"PyTorch {version} has no code for {device.target.label}, only for "
        f"{', '.join(architectures)}: install {build}"
    )


def has_code_for(architectures: Iterable[str], capability: int) -> bool:
    """A cubin runs on later GPUs of its major version, and PTX on every later GPU."""
    for match in filter(None, map(_ARCHITECTURE.fullmatch, architectures)):
        form, number, suffix = match[1], int(match[2]), match[3]
        if suffix == "a":  # as in sm_90a, which is for that one GPU
            runs = number == capability
        elif form == "sm" or suffix:
            runs = number <= capability and number // 10 == capability // 10
        else:
            runs = number <= capability
        if runs:
            return True
    return False
