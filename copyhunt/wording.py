"""How results are put into words, in the terminal and on pages alike."""

from math import isfinite

from copyhunt.report import Finding

OUTCOME_MARKS = {"clean": "✓", "faults": "✗", "not_checked": "?", "build_failed": "⊘"}

_TIME_UNITS = ((1, "s"), (1e3, "ms"), (1e6, "µs"))


def words(name: str) -> str:
    return name.replace("_", " ")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    scale, unit = next((s for s in _TIME_UNITS if seconds * s[0] >= 1), (1e9, "ns"))
    value = seconds * scale
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}"


def quantity(value: float, unit: str) -> str:
    if unit == "s":
        return duration(value)
    return f"{value:{',.0f' if abs(value) >= 1000 else '.4g'}} {unit}".strip()


def slower_by(ratio: float) -> str:
    return f"{ratio:.1f} times slower" if ratio >= 2 else f"{ratio - 1:.1%} slower"


def interval(ends: tuple[float, float]) -> str:
    low, high = ends
    digits = 3 if high - low < 0.1 else 2
    return f"{low:.{digits}f} to {high:.{digits}f}" if isfinite(high) else "too few rounds"


def headline(finding: Finding) -> str:
    if finding.kind == "illegal_access" and finding.access:
        size = f" of {counted(finding.size, 'byte')}" if finding.size else ""
        return f"Illegal {finding.access}{size}"
    if finding.detector == "support":
        return "Support lost"
    return words(finding.kind).capitalize()


def location(finding: Finding) -> str:
    return f"{finding.file}:{finding.line}" if finding.file else finding.case or ""
