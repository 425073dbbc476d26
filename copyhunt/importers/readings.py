"""What a reader finds in a file, and how that becomes measurements."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from fnmatch import fnmatchcase
from math import isfinite
from statistics import median
from typing import Any

from copyhunt.importers.measurements import Measurement, Status
from copyhunt.importers.metric_names import direction_of
from copyhunt.importers.options import DIRECTION, ReadOptions
from copyhunt.model.units import seconds_in
from copyhunt.support.errors import InputError
from copyhunt.wording import listed

_MAX_NAME_LENGTH = 500
_NAMES_IN_A_MESSAGE = 5


@dataclass(frozen=True)
class Reading:
    """One row or record, in the file's own unit."""

    name: str
    values: Sequence[Any] = ()
    unit: str = ""
    _: KW_ONLY
    status: Status = "ok"
    reason: str | None = None
    higher_is_better: bool | None = None  # if the file says so
    metric: str = ""  # this and the label may hint at the direction
    label: str = ""
    call_seconds: float | None = None
    gpu: str | None = None
    arch: str | None = None


def measurements_of(readings: Iterable[Reading], options: ReadOptions) -> list[Measurement]:
    """Readings with one name and GPU become one measurement. If any of them failed, it did."""
    groups: dict[tuple[str, str | None], list[Measurement]] = {}
    unclear: dict[str, None] = {}
    for found in readings:
        reading = replace(found, name=_fit_name(found.name), unit=found.unit or options.unit or "")
        measurement = _measure(reading)
        if measurement.status == "ok":
            higher_is_better = _is_higher_better(reading, options)
            if higher_is_better is None:
                unclear[reading.name] = None
            measurement = replace(measurement, higher_is_better=bool(higher_is_better))
        groups.setdefault((reading.name, reading.gpu), []).append(measurement)
    if unclear:
        names = listed(list(map(repr, unclear)), _NAMES_IN_A_MESSAGE)
        raise InputError(f"is higher or lower better for {names}? Say so with {DIRECTION}")
    return list(map(_pool, groups.values()))


def _fit_name(name: str) -> str:
    name = "".join(c if c.isprintable() else " " for c in name).strip()
    if not name:
        raise ValueError("a result has no name")
    if len(name) <= _MAX_NAME_LENGTH:
        return name
    # The names of C++ templates run to pages, and may differ only at their ends.
    ending = "..." + hashlib.sha256(name.encode()).hexdigest()[:12]
    return name[: _MAX_NAME_LENGTH - len(ending)] + ending


def _measure(reading: Reading) -> Measurement:
    """The median of the values. Times become seconds."""
    blank = Measurement(
        reading.name, call_seconds=reading.call_seconds, gpu=reading.gpu, arch=reading.arch
    )
    if reading.status != "ok":
        return replace(blank, status=reading.status, reason=reading.reason)
    scale = seconds_in(reading.unit)
    samples = tuple(_number(value, reading.name) * (scale or 1) for value in reading.values)
    if not samples or not all(map(isfinite, samples)):
        return replace(blank, status="failed", reason="its value is not a finite number")
    unit = "s" if scale else reading.unit.strip()
    return replace(blank, value=median(samples), unit=unit, samples=samples)


def _is_higher_better(reading: Reading, options: ReadOptions) -> bool | None:
    """None if it could as well be either."""
    is_higher = _matches(reading.name, options.higher_is_better)
    is_lower = _matches(reading.name, options.lower_is_better)
    if is_higher and is_lower:
        raise InputError(f"{reading.name!r} is given both directions; use either {DIRECTION}")
    if is_higher or is_lower:
        return is_higher
    if reading.higher_is_better is not None:
        return reading.higher_is_better
    direction = direction_of(reading.unit, reading.metric, reading.label)
    return None if direction == "unclear" else direction == "higher"


def _matches(name: str, globs: Sequence[str]) -> bool:
    # A name with brackets, such as `test_copy[4]`, does not match itself as a glob.
    return name in globs or any(fnmatchcase(name, glob) for glob in globs)


def _pool(group: list[Measurement]) -> Measurement:
    good = [each for each in group if each.status == "ok"]
    if failed := next((each for each in group if each.status == "failed"), None):
        return failed
    if len(good) < 2:
        return (good or group)[0]
    if len({each.unit for each in good}) > 1:
        raise ValueError(f"{good[0].name} is given in more than one unit")
    samples = tuple(sample for each in good for sample in each.samples)
    return replace(good[0], value=median(samples), samples=samples)


def _number(value: Any, name: str) -> float:
    if isinstance(value, bool) or value is None:
        raise ValueError(f"the value of {name} is {value}, which is not a number")
    return float(value)
