"""Tells a failure that this machine caused from one that the revision caused."""

import re
from typing import TYPE_CHECKING

from copyhunt.runners.machine.cgroup import machine_memory_bytes, usable_memory_bytes
from copyhunt.runners.machine.process import Overrun, Process
from copyhunt.runners.machine.torch_build import why_torch_cannot_run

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
