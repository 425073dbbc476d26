"""Finds kernels that write global memory with TMA, the copy engine that came with sm_90.

initcheck does not see those writes, so it reports whoever reads the result. cuBLAS makes them for
most aligned products.
"""

from collections.abc import Callable, Iterable, Sequence

from copyhunt.analysis.explaining.machine_code import BULK_STORE, of_kind
from copyhunt.importers.sanitizer_records import VENDOR_KERNEL
from copyhunt.runners.errors import BuildError, UnavailableError
from copyhunt.runners.machine.devices import Device
from copyhunt.runners.tracer.cubins import disassemble
from copyhunt.runners.tracer.injection import tracing_wrapper
from copyhunt.runners.tracer.records import Shape, read_all_records
from copyhunt.runners.tracer.tools import find_disassemblers
from copyhunt.runners.workspace.workspace import Workspace

_FIRST_WITH_TMA = 90


def may_report_written_memory(tool: str, device: Device) -> bool:
    return tool == "initcheck" and device.capability >= _FIRST_WITH_TMA


def why_reports_are_void(
    workspace: Workspace, run_under: Callable[[Sequence[str]], object]
) -> str | None:
    """Traces the work that initcheck has reported on. Raises UnavailableError if that fails."""
    try:
        with workspace.shared_folder() as folder:
            run_under(tracing_wrapper(workspace, folder))
            launches = (each for records in read_all_records(folder) for each in records.launches)
            name = kernel_with_bulk_stores(dict.fromkeys(e.shape for e in launches), workspace)
    except (BuildError, UnavailableError) as error:
        doubt = "initcheck reported a read, but a trace must show that TMA had not written there"
        raise UnavailableError(f"{doubt}: {error}") from error
    return name and f"initcheck cannot see what {name[:80]} writes with TMA"


def kernel_with_bulk_stores(kernels: Iterable[Shape], workspace: Workspace) -> str | None:
    suspects = [kernel for kernel in kernels if kernel.shared_bytes]  # which is what TMA copies
    if vendors := [kernel.name for kernel in suspects if VENDOR_KERNEL.search(kernel.name)]:
        return vendors[0]
    for code, name in {kernel.code: kernel.name for kernel in suspects}.items():
        if code is None:
            raise UnavailableError(f"the code of {name[:80]} could not be read")
        listing = disassemble(code, find_disassemblers(workspace.tool_pythons), workspace.sources)
        if of_kind(BULK_STORE, listing):
            return name
    return None
