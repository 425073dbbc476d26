"""Google Benchmark's JSON. The value is the median real time of the repetitions."""

from collections.abc import Iterator
from typing import Any

from copyhunt.importers.measurements import Measurement, measured


def recognises(data: Any) -> bool:
    return isinstance(data, dict) and {"context", "benchmarks"} <= data.keys()


def read(data: Any) -> Iterator[Measurement]:
    rows = data["benchmarks"]
    repeated = {row.get("run_name", row["name"]) for row in rows if not _aggregate(row)}
    for row in rows:
        name = row.get("run_name", row["name"])
        if kind := _aggregate(row):
            # With --benchmark_report_aggregates_only, the median is all there is.
            name = name.removesuffix(f"_{kind}")
            if kind != "median" or name in repeated:
                continue
        if row.get("error_occurred"):
            yield Measurement(name, status="failed", reason=str(row.get("error_message", "")))
        elif row.get("skipped"):
            yield Measurement(name, status="skipped", reason=str(row.get("skip_message", "")))
        else:
            yield measured(name, [row["real_time"]], row.get("time_unit", "ns"))


def _aggregate(row: Any) -> str | None:
    if "run_type" in row:
        return str(row["aggregate_name"]) if row["run_type"] == "aggregate" else None
    suffix = str(row["name"]).rpartition("_")[2]  # old versions mark them only so
    return suffix if suffix in ("mean", "median", "stddev", "BigO", "RMS") else None
