"""Tells a failure that this machine caused from one that the revision caused."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from copyhunt.packages.installed import json_in
from copyhunt.runners.machine.cgroup import machine_memory_bytes, usable_memory_bytes
from copyhunt.runners.machine.process import Ending, Overrun, Process
from copyhunt.runners.sandbox.bubblewrap import OWN_FAILURE
from copyhunt.support.masking import redact
from copyhunt.support.untrusted_folders import open_within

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
    r"No space left on device": "the disk is full: free some, or move COPYHUNT_HOME",
}

_QUERY = """
import json, torch
print("\\n" + json.dumps([torch.__version__, *torch.cuda.get_arch_list()]))
"""
_FAILED_DOWNLOAD = re.compile(
    r"HTTP error \d+ while getting \S+|OSError: .*Max retries exceeded.*|incomplete-download"
    r"|(ProtocolError|ReadTimeoutError): .*|ERROR: Wheel .* is invalid"
    r"|THESE PACKAGES DO NOT MATCH THE HASHES"
)
_FAILED_PAGE = re.compile(r"Could not fetch URL https?://\S+ (?!404)(.*?)( - skipping|$)", re.M)
_LOG_END_BYTES = 16 << 20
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
    if workspace.space.is_sandboxed and output.startswith(OWN_FAILURE):
        return f"the sandbox did not start: {output.splitlines()[0][:300]}"
    if workspace.device.is_gpu and _NO_KERNEL_IMAGE in output:
        return why_torch_cannot_run(workspace)
    return None


def index_trouble(
    output: str, repeat_with: Callable[[dict[str, str]], Ending], pip_log: Path
) -> str | None:
    """After a build has failed: how the index failed pip, if that was why."""
    if failure := _FAILED_DOWNLOAD.search(output):
        return f"a download failed ({redact(failure[0])[:200]}): try again, or check pip's index"
    if "No matching distribution" not in output:
        return None
    # Pip tells only its log why it could not read a page, and then says that no release exists.
    # With a log it would hide the compiler's errors, so the first try has none.
    if repeat_with({"PIP_LOG": str(pip_log)}).trouble is None:
        return "pip's index did not offer a package at first: try again"
    with suppress(OSError), open_within(pip_log.parent, pip_log) as log:
        log.seek(max(0, os.fstat(log.fileno()).st_size - _LOG_END_BYTES))
        if failure := _FAILED_PAGE.search(log.read().decode(errors="replace")):
            return (
                f"pip cannot reach its index ({redact(failure[1])[:200]}): try again, check pip's "
                "settings, or install the project's requirements for the interpreter"
            )
    return None


def what_the_machine_lacks(output: str) -> str | None:
    return next((advice for sign, advice in _ADVICE.items() if re.search(sign, output)), None)


def why_torch_cannot_run(workspace: "Workspace") -> str | None:
    """None also if its interpreter has no PyTorch for CUDA."""
    device, answer = workspace.device, workspace.output_of([workspace.python, "-c", _QUERY])
    version, *architectures = json_in(answer) or [None]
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
