"""Tells which format a text is in, and reads it."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, get_args

from copyhunt.importers import (
    asv,
    bencher,
    github_action_benchmark,
    google_benchmark,
    nvbench,
    printed_lines,
    pytest_benchmark,
    pytorch_benchmark,
)
from copyhunt.importers.measurements import Measurement
from copyhunt.importers.options import NAME_COLUMNS, VALUE_COLUMNS, BenchmarkFormat, ReadOptions
from copyhunt.importers.readings import Reading, measurements_of
from copyhunt.importers.sanitizer_log import SanitizerLog, is_sanitizer_log, read_sanitizer_log
from copyhunt.importers.tables import csv_file, google_benchmark_csv, nvbench_csv
from copyhunt.support.errors import InputError
from copyhunt.support.text_files import COLOUR_CODE

SANITIZER = "compute-sanitizer"
MAX_FILE_BYTES, MAX_MEASUREMENTS = 256 << 20, 100_000

_JSON_READERS: dict[BenchmarkFormat, Any] = {
    "nvbench": nvbench,
    "google-benchmark": google_benchmark,
    "pytest-benchmark": pytest_benchmark,
    "asv": asv,
    "pytorch": pytorch_benchmark,
    "bencher": bencher,
    "github-action-benchmark": github_action_benchmark,
}
_CSV_OF_TOOLS: dict[BenchmarkFormat | None, csv_file.TableReader] = {
    "nvbench": nvbench_csv,
    "google-benchmark": google_benchmark_csv,
}
_NO_OPTIONS = ReadOptions()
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
    options: ReadOptions = _NO_OPTIONS,
    asv_units: Callable[[], Mapping[str, str]] = dict,
) -> ResultFile:
    plain = _CI_NOISE.sub("", text).replace("\xa0", " ")
    if not plain.strip():
        raise InputError("the file is empty")
    start = _JSON_START.search(plain)
    is_pure_json = start is not None and not plain[: start.start()].strip()
    if not (options.format or options.pattern or is_pure_json) and is_sanitizer_log(text):
        return ResultFile(SANITIZER, log=read_sanitizer_log(text))
    name: str = options.format or "result"
    try:
        header = (
            None
            if is_pure_json or options.pattern
            else _csv_header(plain, options, has_json=bool(start))
        )
        found: Iterable[Reading]
        if options.pattern:
            name, found = "text", printed_lines.read(plain, options.pattern)
        elif header:
            name = options.format or "csv"
            found = csv_file.read(plain, header, options)
        else:
            data = _parse_json(plain, start.start()) if start else None
            name = _json_format(data, options.format)
            found = _read_json(name, data, options, asv_units)
        measurements = tuple(measurements_of(found, options))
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


def _csv_header(text: str, options: ReadOptions, *, has_json: bool) -> csv_file.Header | None:
    if options.format in _CSV_OF_TOOLS:
        header = csv_file.find_header(text)
        return header if header and header.reader is _CSV_OF_TOOLS[options.format] else None
    if options.format not in (None, "csv"):
        return None
    return csv_file.find_header(text) or (None if has_json else csv_file.guess_header(text))


def _read_json(
    name: BenchmarkFormat,
    data: Any,
    options: ReadOptions,
    asv_units: Callable[[], Mapping[str, str]],
) -> Iterable[Reading]:
    if name == "github-action-benchmark":
        return github_action_benchmark.read(data, options)
    if options.value_columns:
        raise InputError(f"{name}'s JSON has no columns, so leave out {VALUE_COLUMNS}")
    if name == "pytorch":
        return pytorch_benchmark.read(data, options.name_columns)
    if options.name_columns:
        raise InputError(f"{name}'s JSON has no columns, so leave out {NAME_COLUMNS}")
    if name == "asv":
        return asv.read(data, asv_units())
    readings: Iterable[Reading] = _JSON_READERS[name].read(data)
    return readings


def _json_format(data: Any, expected: BenchmarkFormat | None) -> BenchmarkFormat:
    if expected == "csv":
        raise InputError("this is not a CSV file: it has no row of titles with numbers under it")
    names = [expected] if expected else list(_JSON_READERS)
    if name := next((name for name in names if _JSON_READERS[name].recognises(data)), None):
        return name
    if expected:
        raise InputError(f"this is not a file of {expected}")
    known = ", ".join((*get_args(BenchmarkFormat), SANITIZER))
    raise InputError(f"this is in none of the known formats: {known}; a CSV needs a row of titles")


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
