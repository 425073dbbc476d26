"""The records of PyTorch's benchmark database, version 3. A unit is only ever part of a name."""

from collections.abc import Iterator
from typing import Any

from copyhunt.importers.measurements import Measurement, measured, unit_in


def recognises(data: Any) -> bool:
    first = data[0] if isinstance(data, list) and data else data
    return isinstance(first, dict) and {"benchmark", "metric"} <= first.keys()


def read(data: Any) -> Iterator[Measurement]:
    for record in data if isinstance(data, list) else [data]:
        benchmark, model, metric = record["benchmark"], record.get("model") or {}, record["metric"]
        parts = (
            *(benchmark["name"], benchmark.get("mode"), benchmark.get("dtype")),
            *(model.get("name"), model.get("backend"), metric["name"]),
        )
        unit = (metric.get("extra_info") or {}).get("unit") or unit_in(metric["name"])
        gpus = [runner.get("type") for runner in record.get("runners") or () if _has_gpu(runner)]
        name, gpu = "/".join(filter(None, parts)), next(iter(gpus), None)
        yield measured(name, metric["benchmark_values"], unit, metric["name"], gpu=gpu)


def _has_gpu(runner: Any) -> bool:
    described = f"{runner.get('name')} {runner.get('type')}".lower()
    return bool(runner.get("gpu_count")) or any(
        word in described for word in ("cuda", "nvidia", "tesla")
    )
