"""Has the driver load the tracer into a command's or a subject's processes."""

from pathlib import Path

from copyhunt.model.case import Case
from copyhunt.runners.child.protocol import Request
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.tracer.tools import build_tracer, find_cupti
from copyhunt.runners.workspace.subject_process import SubjectProcess
from copyhunt.runners.workspace.workspace import Workspace


def tracing_wrapper(workspace: Workspace, folder: Path) -> list[str]:
    """The records go to `folder`."""
    cupti, tracer = find_cupti(workspace.device, workspace.tool_pythons), build_tracer()
    workspace.space.show(cupti.parent, tracer)
    # Up to CUDA 12.1 every module would be loaded, and saved: gigabytes of them for PyTorch.
    loading = workspace.environment().get("CUDA_MODULE_LOADING", "LAZY")
    return [
        "/usr/bin/env",
        f"CUDA_INJECTION64_PATH={tracer}",
        f"CUDA_MODULE_LOADING={loading}",
        f"COPYHUNT_TRACE_CUPTI={cupti}",
        f"COPYHUNT_TRACE_FOLDER={folder}",
        # env would take a program with = in its path for another variable.
        *("/bin/sh", "-c", 'exec "$@"', "sh"),
    ]


def call_traced(process: SubjectProcess, case: Case) -> None:
    """In a process that has the tracer. Raises UnavailableError if the call fails."""
    answer = process.ask(Request("trace", case))
    if answer.faults or answer.status != "done":
        raise UnavailableError(answer.faults[0].message if answer.faults else answer.reason)
