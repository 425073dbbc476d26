"""Reads the GPU's hardware counters with Nsight Compute, and leaves its clocks alone."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from copyhunt.model.trace import Counters
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.sandbox.view import program_with_its_kit
from copyhunt.runners.tracer.tools import find_profiler
from copyhunt.runners.workspace.workspace import Workspace

_BUSY = "pct_of_peak_sustained_elapsed"
# Each of our counters is the sum of these metrics, which every GPU from the V100 on has.
_METRICS = {
    "nanoseconds": ["gpu__time_duration.sum"],
    "cycles": ["sm__cycles_elapsed.max"],
    "instructions": ["smsp__inst_executed.sum"],
    "thread_instructions": ["smsp__thread_inst_executed.sum"],
    "tensor_instructions": ["sm__inst_executed_pipe_tensor.sum"],
    "bank_conflicts": ["l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"],
    "load_requests": ["l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"],
    "load_sectors": ["l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"],
    "store_requests": ["l1tex__t_requests_pipe_lsu_mem_global_op_st.sum"],
    "store_sectors": ["l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"],
    "local_sectors": [f"l1tex__t_sectors_pipe_lsu_mem_local_op_{op}.sum" for op in ("ld", "st")],
    "atomic_sectors": [f"lts__t_sectors_op_{op}.sum" for op in ("atom", "red")],
    "dram_bytes": ["dram__bytes.sum"],
    "l2_sectors": ["lts__t_sectors.sum"],
    "warp_cycles": ["smsp__warps_active.sum"],
    "barrier_cycles": [f"smsp__warps_issue_stalled_{why}.sum" for why in ("barrier", "membar")],
    "l1_hit_percent": ["l1tex__t_sector_hit_rate.pct"],
    "l2_hit_percent": ["lts__t_sector_hit_rate.pct"],
    "fp64_percent": [f"sm__inst_executed_pipe_fp64.avg.{_BUSY}"],
    "special_percent": [f"sm__inst_executed_pipe_xu.avg.{_BUSY}"],
    "atomic_percent": [f"lts__d_atomic_input_cycles_active.max.{_BUSY}"],
    "dram_percent": [f"dram__throughput.avg.{_BUSY}"],
    "l2_percent": [f"lts__t_sectors.avg.{_BUSY}"],
}
_OPTIONS = (
    *("--clock-control=none", "--csv", "--page=raw", "--print-units=base"),
    "--print-kernel-base=mangled",
    "--metrics=" + ",".join(metric for metrics in _METRICS.values() for metric in metrics),
)
_DENIED = "ERR_NVGPUCTRPERM"
_HOW_TO_ALLOW = "this host denies them; its owner can set NVreg_RestrictProfilingToAdminUsers=0"
_ERROR = re.compile(r"^==ERROR== (.+)", re.MULTILINE)


class CountedLaunch(NamedTuple):
    symbol: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    counters: Counters


def profiler_command(workspace: Workspace, log: Path) -> list[str]:
    program = find_profiler()
    workspace.space.show(*program_with_its_kit(program), Path(program).resolve().parent)
    return [program, *_OPTIONS, f"--log-file={log}"]


def read_counters(log: str) -> list[CountedLaunch]:
    """Raises UnavailableError if the log has no launch."""
    rows = csv.DictReader(line for line in log.splitlines() if line.startswith('"'))
    if launches := [_launch(row) for row in rows if row.get("ID")]:  # one row has the units
        return launches
    if _DENIED in log:
        raise UnavailableError(_HOW_TO_ALLOW)
    error = _ERROR.search(log)
    raise UnavailableError(
        f"ncu said: {error[1][:200].rstrip('.')}" if error else "ncu saw no kernel"
    )


def _launch(row: dict[str, str]) -> CountedLaunch:
    grid, block = (
        tuple(map(int, re.findall(r"\d+", row.get(key) or "")))
        for key in ("Grid Size", "Block Size")
    )
    return CountedLaunch(row.get("Kernel Name") or "", grid, block, dict(_counters_in(row)))


def _counters_in(row: dict[str, str]) -> Iterator[tuple[str, float]]:
    """One that this GPU could not count is left out."""
    for name, metrics in _METRICS.items():
        with suppress(ValueError):
            value = sum(float((row.get(metric) or "").replace(",", "")) for metric in metrics)
            if value >= 0:
                yield name, value
