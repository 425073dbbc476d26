"""Google Benchmark's JSON. The value is the median real time of the repetitions."""

from collections.abc import Iterator
from typing import Any

from copyhunt.importers.aggregates import statistics_among
from copyhunt.importers.readings import Reading


def recognises(data: Any) -> bool:
    return isinstance(data, dict) and {"context", "benchmarks"} <= data.keys()


def read(data: Any) -> Iterator[Reading]:
    rows = data["benchmarks"]
    statistics = statistics_among({row["name"]: row.get("iterations") for row in rows})
    kinds = [_aggregate(row, statistics) for row in rows]
    names = [row.get("run_name", row["name"]) for row in rows]
    repeated = {name for name, kind in zip(names, kinds, strict=True) if not kind}
    for row, name, kind in zip(rows, names, kinds, strict=True):
        if kind:
            # With --benchmark_report_aggregates_only, the median is all there is.
            name = name.removesuffix(f"_{kind}")
            if kind != "median" or name in repeated:
                continue
        if row.get("error_occurred"):
            yield Reading(name, status="failed", reason=str(row.get("error_message", "")))
        elif row.get("skipped"):
            yield Reading(name, status="skipped", reason=str(row.get("skip_message", "")))
        elif row["real_time"] is None:
            raise ValueError(f"the real_time of {name} is null")
        else:
            yield Reading(name, [row["real_time"]], row.get("time_unit", "ns"))


def _aggregate(row: Any, statistics: dict[str, str]) -> str | None:
    if "run_type" in row:
        return str(row["aggregate_name"]) if row["run_type"] == "aggregate" else None
    return statistics.get(row["name"])  # old versions and CSV mark them only by name
