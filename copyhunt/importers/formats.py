"""Tells which format a text is in, and reads it."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from copyhunt.errors import InputError
from copyhunt.importers import (
    asv,
    bencher,
    csv_table,
    google_benchmark,
    nvbench,
    pytest_benchmark,
    pytorch_benchmark,
)
from copyhunt.importers.measurements import Measurement, pooled
from copyhunt.importers.sanitizer_log import SanitizerLog, is_sanitizer_log, read_sanitizer_log
from copyhunt.text_files import COLOUR_CODE

BenchmarkFormat = Literal[
    "nvbench", "google-benchmark", "pytest-benchmark", "asv", "pytorch", "bencher", "csv"
]
SANITIZER = "compute-sanitizer"
MAX_FILE_BYTES, MAX_MEASUREMENTS = 256 << 20, 100_000

_JSON_READERS: dict[BenchmarkFormat, Any] = {
    "nvbench": nvbench,
    "google-benchmark": google_benchmark,
    "pytest-benchmark": pytest_benchmark,
    "asv": asv,
    "pytorch": pytorch_benchmark,
    "bencher": bencher,
}
_CI_NOISE = re.compile(COLOUR_CODE + r"|^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z |^```\w*$", re.M)
_JSON_START = re.compile(r"^[ \t]*(\{|\[\s*[{\]])", re.M)
_BLANK = re.compile(r"\s*")


@dataclass(frozen=True)
class ResultFile:
    format: str
    measurements: tuple[Measurement, ...] = ()
    log: SanitizerLog | None = None


def read_results(
    text: str,
    expected: BenchmarkFormat | None = None,
    asv_units: Callable[[], Mapping[str, str]] = dict,
) -> ResultFile:
    plain = _CI_NOISE.sub("", text).replace("\xa0", " ")
    start = _JSON_START.search(plain)
    is_pure_json = start is not None and not plain[: start.start()].strip()
    if not (expected or is_pure_json) and is_sanitizer_log(text):
        return ResultFile(SANITIZER, log=read_sanitizer_log(text))
    name: str = expected or "result"
    try:
        found: Iterable[Measurement]
        if expected == "csv" or (not (expected or is_pure_json) and csv_table.recognises(plain)):
            name, found = "csv", csv_table.read(plain)
        else:
            data = _parse_json(plain, start.start()) if start else None
            name = _json_format(data, expected)
            found = asv.read(data, asv_units()) if name == "asv" else _JSON_READERS[name].read(data)
        measurements = tuple(pooled(found))
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"this {name} file lacks the key {error}") from None
    except (ValueError, TypeError, AttributeError, IndexError, OverflowError, csv.Error) as error:
        raise InputError(f"this {name} file cannot be read: {error}") from None
    if not measurements and name != "asv":  # whose benchmarks.json only describes them
        raise InputError(f"this {name} file holds no results")
    if len(measurements) > MAX_MEASUREMENTS:
        raise InputError(f"the file is over the limit of {MAX_MEASUREMENTS:,} results")
    return ResultFile(name, measurements)


def _json_format(data: Any, expected: BenchmarkFormat | None) -> BenchmarkFormat:
    names = [expected] if expected else list(_JSON_READERS)
    if name := next((name for name in names if _JSON_READERS[name].recognises(data)), None):
        return name
    if expected:
        raise InputError(f"this is not a file of {expected}")
    known = ", ".join((*get_args(BenchmarkFormat), SANITIZER))
    raise InputError(
        f"this is in none of the known formats: {known}; a CSV needs `name` and `value` columns"
    )


def _parse_json(text: str, position: int) -> Any:
    """One value, or several in a row as one list."""
    values, decoder = [], json.JSONDecoder()
    try:
        while (position := _skip_blanks(text, position)) < len(text):
            value, position = decoder.raw_decode(text, position)
            values.append(value)
    except json.JSONDecodeError as error:
        raise InputError(
            f"the JSON is cut off or damaged at line {error.lineno}: {error.msg}"
        ) from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    if len(values) == 1:
        return values[0]
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _skip_blanks(text: str, position: int) -> int:
    blanks = _BLANK.match(text, position)
    return blanks.end() if blanks else position
