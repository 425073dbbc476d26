"""The records of PyTorch's benchmark database, version 3. A unit is only ever part of a name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from copyhunt.importers.metric_names import unit_in
from copyhunt.importers.options import NAME_COLUMNS
from copyhunt.importers.readings import Reading
from copyhunt.importers.tables.columns import Role, role_of
from copyhunt.support.errors import InputError

_FAILURE = re.compile(r"fail|error|oom|timeout|crash|exception", re.I)


def recognises(data: Any) -> bool:
    first = data[0] if isinstance(data, list) and data else data
    return isinstance(first, dict) and {"benchmark", "metric"} <= first.keys()


def read(data: Any, name_keys: Sequence[str]) -> Iterator[Reading]:
    """`name_keys` are the keys of `extra_info` that tell one result from another."""
    records = data if isinstance(data, list) else [data]
    for key in name_keys:
        if not any(key in _extra_info(record) for record in records):
            raise InputError(f"no record has {key!r} in its extra_info; check {NAME_COLUMNS}")
    first_info: dict[tuple[str, str | None], dict[str, Any]] = {}
    for record in records:
        info = _extra_info(record)
        reading = _read_record(record, [f"{key}={info[key]}" for key in name_keys if key in info])
        if not name_keys:
            earlier = first_info.setdefault((reading.name, reading.gpu), info)
            _check_same_parameters(reading.name, earlier, info)
        yield reading


def _read_record(record: Any, parameters: list[str]) -> Reading:
    benchmark, model, metric = record["benchmark"], record.get("model") or {}, record["metric"]
    parts = (
        *(benchmark["name"], benchmark.get("mode"), benchmark.get("dtype")),
        *(model.get("name"), model.get("backend"), *parameters, metric["name"]),
    )
    gpus = [runner.get("type") for runner in record.get("runners") or () if _has_gpu(runner)]
    blank = Reading("/".join(filter(None, parts)), gpu=next(iter(gpus), None))
    # The database takes only numbers as values, so words such as `pass` are put in extra_info.
    extra = metric.get("extra_info") or {}
    values = metric.get("benchmark_values") or extra.get("benchmark_values")
    if values is None:
        values = metric["benchmark_values"]
    words = [value for value in values if _is_word(value)]
    if failure := next(filter(_FAILURE.search, words), None):
        return replace(blank, status="failed", reason=f"its value is {failure!r}")
    if words:
        return replace(blank, status="skipped", reason=f"its value is the word {words[0]!r}")
    unit = extra.get("unit") or unit_in(metric["name"])
    return replace(blank, values=values, unit=unit, metric=metric["name"])


def _extra_info(record: Any) -> dict[str, Any]:
    info: dict[str, Any] = {}
    for part in ("benchmark", "model", "metric"):
        info |= (record.get(part) or {}).get("extra_info") or {}
    return {key: value for key, value in info.items() if key != "benchmark_values"}


def _check_same_parameters(name: str, earlier: dict[str, Any], info: dict[str, Any]) -> None:
    for key in earlier | info:
        is_incidental = role_of(key) in (Role.NOTE, Role.REPEAT, Role.SPREAD, Role.UNIT)
        if earlier.get(key) != info.get(key) and not is_incidental:
            raise InputError(
                f"the records of {name!r} differ in {key!r} of their extra_info;"
                f" give the keys that tell results apart with {NAME_COLUMNS}"
            )


def _is_word(value: Any) -> bool:
    if not isinstance(value, str):
        return False
    try:
        float(value)
    except ValueError:
        return True
    return False


def _has_gpu(runner: Any) -> bool:
    described = f"{runner.get('name')} {runner.get('type')}".lower()
    return bool(runner.get("gpu_count")) or any(
        word in described for word in ("cuda", "nvidia", "tesla")
    )
