"""What every benchmark format is read into, and what its units mean."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import isfinite
from statistics import median
from typing import Any, Literal

_SECONDS = {
    "(s|secs?|seconds?)": 1.0,
    "(ms|msecs?|milli(second)?s?)": 1e-3,
    "([uµμ]s|[uµμ]secs?|micro(second)?s?)": 1e-6,
    "(ns|nsecs?|nano(second)?s?)": 1e-9,
    "(ps|picoseconds?)": 1e-12,
    "(min|minutes?)": 60.0,
}
_RATE = re.compile(
    r"/ ?s(ec(ond)?)?\b|per.?s(ec(ond)?)?\b|throughput|bandwidth|speed.?up|accuracy"
    r"|(?<![a-z])([kmgt]?(fl)?ops|[kmgt]i?bps|[qtfr]ps|[kmg]?hz)(?![a-z/])",
    re.IGNORECASE,
)
_UNIT_IN_NAME = re.compile(
    r"[(\[]\s*([^()\[\]]+?)\s*[)\]]\s*$|[_ ]([mnuµμ]?s|secs?|seconds)$", re.I
)


@dataclass(frozen=True)
class Measurement:
    name: str
    value: float | None = None
    unit: str = ""
    status: Literal["ok", "failed", "skipped"] = "ok"
    reason: str | None = None
    higher_is_better: bool = False
    samples: tuple[float, ...] = ()  # if the file has them all
    call_seconds: float | None = None  # where `value` is a GPU's own time
    gpu: str | None = None
    arch: str | None = None


def measured(
    name: str, values: Iterable[Any], unit: str, metric: str = "", **details: Any
) -> Measurement:
    """The median of the values. Times become seconds."""
    scale = seconds_in(unit)
    samples = tuple(_number(value) * (scale or 1) for value in values)
    if not samples or not all(map(isfinite, samples)):
        return Measurement(
            name, status="failed", reason="its value is not a finite number", **details
        )
    is_rate = scale is None and bool(_RATE.search(f"{unit} {metric}"))
    unit = "s" if scale else unit.strip()
    result = Measurement(name, median(samples), unit, higher_is_better=is_rate, samples=samples)
    return replace(result, **details)


def seconds_in(unit: str) -> float | None:
    word = re.sub(r"/ ?(op|iter(ation)?|call)$", "", unit.strip(" .").lower())
    return next((scale for names, scale in _SECONDS.items() if re.fullmatch(names, word)), None)


def unit_in(name: str) -> str:
    """As in `latency (ms)` or `time_us`."""
    match = _UNIT_IN_NAME.search(name)
    if match is None or (not match[1] and _RATE.search(name)):
        return ""
    return match[1] or match[2]


def pooled(measurements: Iterable[Measurement]) -> list[Measurement]:
    """Those with one name and GPU become one. If any of them failed, it did."""
    groups: dict[tuple[str, str | None], list[Measurement]] = {}
    for each in measurements:
        name = "".join(c if c.isprintable() else " " for c in each.name).strip()
        if not 0 < len(name) <= 500:
            raise ValueError(f"a name must have 1 to 500 characters: {name[:60]!r}")
        groups.setdefault((name, each.gpu), []).append(replace(each, name=name))
    return list(map(_pool, groups.values()))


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


def _number(value: Any) -> float:
    if isinstance(value, bool) or value is None:
        raise ValueError(f"{value} is not a number")
    return float(value)
