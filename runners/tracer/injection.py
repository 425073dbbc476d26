"""Has the driver load the tracer into a command's processes."""

from pathlib import Path

from copyhunt.runners.tracer.tools import build_tracer, find_cupti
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
