"""What every benchmark format is read into, and what its units mean."""

import re
from dataclasses import dataclass
from typing import Literal

from copyhunt.model.units import SECONDS

Status = Literal["ok", "failed", "skipped"]

_TIME = "|".join((*SECONDS, "mins|h|hrs?|hours?|days?"))
_CYCLE = "cycles?|cyc|clk|clocks?|ticks?"
_PER = re.compile(r"/|(?<![a-z])per(?![a-z])|per(?=sec)")
_NAMED_RATE = re.compile(
    r"[kmgtp]?(fl|i)?ops|[kmgt]i?bps|[qtfri]ps|[kmg]?hz|mips|ipc|rpm|[kmgt]ups"
)
_SIZE = re.compile(r"[kmgt]?i?(b|bytes?)")


@dataclass(frozen=True)
class Measurement:
    name: str
    value: float | None = None
    unit: str = ""
    status: Status = "ok"
    reason: str | None = None
    higher_is_better: bool = False
    samples: tuple[float, ...] = ()  # if the file has them all
    call_seconds: float | None = None  # where `value` is a GPU's own time
    gpu: str | None = None
    arch: str | None = None


def is_rate(unit: str) -> bool:
    """Whether it counts something per unit of time or per cycle: `ops/ms`, but not `ms/op`."""
    if is_duration(unit):
        return False
    counted, *divisors = _terms(unit)
    if counted and _NAMED_RATE.fullmatch(counted[-1]):
        return True
    return any(words and re.fullmatch(f"{_TIME}|{_CYCLE}", words[0]) for words in divisors)


def is_duration(unit: str) -> bool:
    """Whether it is a time, or a time per something: `ms`, `ms/token`."""
    counted = _terms(unit)[0]
    return len(counted) == 1 and bool(re.fullmatch(_TIME, counted[0]))


def is_size(unit: str) -> bool:
    return bool(_SIZE.fullmatch(unit.lower()))


def is_percentage(unit: str) -> bool:
    return "%" in unit or unit.lower() in ("pct", "percent", "percentage")


def _terms(unit: str) -> list[list[str]]:
    """The words of the numerator, and then those of each divisor."""
    spelled_out = re.sub(r"\b(\w+?)(\^?-1|⁻¹)$", r"/\1", unit.lower())
    return [re.findall(r"[^\W\d_]+", term) for term in _PER.split(spelled_out)]
