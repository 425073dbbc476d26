"""How results are put into words, in the terminal and on pages alike."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from math import inf

from copyhunt.model.case import COPY_NAME
from copyhunt.model.report import CHANGE, SUPPORT, Finding, OperatorSummary, Report

OUTCOME_MARKS = {"clean": "✓", "faults": "✗", "not_checked": "?", "build_failed": "⊘"}
VERDICTS = {"passed": "✓ Nothing got worse", "worse": "✗ Worse", "not_checked": "? Not checked"}
TIMES = "\N{MULTIPLICATION SIGN}"

_TIME_UNITS = ((1, "s"), (1e3, "ms"), (1e6, "µs"))
_BYTE_UNITS = ((1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB"))
_FROM_ZERO = 1e9  # the statistics take a count of zero for 1e-12
_WIDEST_INTERVAL = 1e6  # as a factor from end to end; a wider one says nothing
_SPANS = ((86_400, "d"), (3600, "h"), (60, "min"))
_WITHOUT_A_REFERENCE = {
    "itself": "whether its values are right",
    "nothing": "its values, which are random",
}


def words(name: str) -> str:
    return name.replace("_", " ")


def stage_words(stage: str) -> str:
    """The name of an operator in front of it stays as it is."""
    operator, colon, step = stage.rpartition(": ")
    return f"{operator}{colon}{words(step)}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], shown: int = 3) -> str:
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more


def version_changes(changes: Mapping[str, Sequence[str | None]]) -> list[str]:
    texts = []
    for name, (old, new) in changes.items():
        if old is None:
            texts.append(f"{name} {new} (added)")
        elif new is None:
            texts.append(f"{name} {old} (removed)")
        else:
            texts.append(f"{name} {old} → {new}")
    return texts


def cause_heading(count: int, *, is_fix: bool) -> str:
    if count == 1:
        return "Fixed by" if is_fix else "Culprit"
    return f"{'Fixed by one' if is_fix else 'One'} of these {count}, which cannot be told apart"


def hunt_state(status: str, *, is_fix: bool) -> str:
    return "fix found" if is_fix and status == "culprit" else words(status)


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def with_direction(value: float, unit: str, higher_is_better: bool) -> str:
    """A time needs no such note."""
    if unit == "s" and not higher_is_better:
        return duration(value)
    return f"{quantity(value, unit)} ({direction(higher_is_better)})"


def direction(higher_is_better: bool) -> str:
    return "higher is better" if higher_is_better else "lower is better"


def duration(seconds: float) -> str:
    scale, unit = time_unit(seconds)
    value = seconds * scale
    return f"{value:.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f} {unit}"


def quantity(value: float, unit: str) -> str:
    if unit == "s":
        return duration(value)
    return f"{value:{',.0f' if abs(value) >= 1000 else '.4g'}} {unit}".strip()


def time_unit(seconds: float) -> tuple[float, str]:
    """The unit that suits a time, and how many of it make a second."""
    return next((unit for unit in _TIME_UNITS if seconds * unit[0] >= 1), (1e9, "ns"))


def byte_size(count: float) -> str:
    scale, unit = next((unit for unit in _BYTE_UNITS if count >= unit[0]), (1, "B"))
    return f"{float(f'{count / scale:.3g}'):g} {unit}"


def dimensions(sides: Sequence[int]) -> str:
    """Of a grid or a block, less the trailing ones."""
    shown = list(sides)
    while len(shown) > 1 and shown[-1] == 1:
        shown.pop()
    return TIMES.join(f"{side:,}" for side in shown)


def ago(time: datetime, now: datetime) -> str:
    seconds = (now - time).total_seconds()
    if not -60 < seconds < 14 * 86_400:
        return time.date().isoformat()
    span = next((span for span in _SPANS if seconds >= span[0]), None)
    return f"{seconds // span[0]:.0f} {span[1]} ago" if span else "just now"


def finite_ratio(ratio: float) -> float | None:
    """None for a change from a count of zero, which has no ratio."""
    if ratio < 1 / _FROM_ZERO:
        return 0.0
    return ratio if ratio < _FROM_ZERO else None


def ratio_text(ratio: float, digits: int = 3) -> str:
    shown = finite_ratio(ratio)
    return "∞" if shown is None else f"{shown:.{digits}f}"


def change(ratio: float) -> str:
    """Short, for a table."""
    if not 0.5 < ratio < 2:
        return f"{ratio_text(ratio, 1)}{TIMES}" if ratio > 1 else f"÷{_inverse(ratio)}"
    return f"{ratio - 1:+.1%}".replace("-", "\N{MINUS SIGN}")


def slower_by(ratio: float) -> str:
    if finite_ratio(ratio) is None:
        return "worse, where one side is zero"
    return f"{ratio:.1f} times slower" if ratio >= 2 else f"{ratio - 1:.1%} slower"


def speed_change(ratio: float) -> str:
    if ratio >= 1:
        return slower_by(ratio)
    if not finite_ratio(ratio):
        return "better, where one side is zero"
    return f"{_inverse(ratio)} times faster" if ratio <= 0.5 else f"{1 / ratio - 1:.1%} faster"


def interval(ends: Sequence[float]) -> str:
    low, high = ends
    if finite_ratio(low) is None:
        return "no ratio"
    if high > _WIDEST_INTERVAL * low or finite_ratio(high) is None:
        return "too few rounds"
    digits = 3 if high - low < 0.1 else 2
    return f"{low:.{digits}f} to {high:.{digits}f}"


def value_heading(units: Iterable[str], of_times: str = "Time") -> str:
    """Rates, sizes and counts are no times."""
    return of_times if all(unit == "s" for unit in units) else "Value"


def _inverse(ratio: float) -> str:
    return ratio_text(1 / ratio if ratio else inf, 1)


def shown_operators(operators: Sequence[OperatorSummary]) -> Sequence[OperatorSummary]:
    """The copy needs no naming where it is alone."""
    return operators if any(each.name != COPY_NAME for each in operators) else ()


def operator_state(operator: OperatorSummary) -> str:
    refused = f", {operator.refused:,} refused" if operator.refused else ""
    outcome = f"{OUTCOME_MARKS[operator.outcome]} {words(operator.outcome)}"
    judge = f", {judged_by(operator)}" if operator.reference_from else ""
    unjudged = f"; not judged: {not_judged(operator)}" if not_judged(operator) else ""
    return f"{outcome} in {counted(operator.cases, 'case')}{refused}{judge}{unjudged}"


def not_judged(operator: OperatorSummary) -> str:
    counts = (
        (operator.too_large, "case", "too large for the suite"),
        (operator.unproven, "case", "that zeros would pass"),
        (operator.unjudged_elements, "element", "with no one right value"),
    )
    parts = [f"{counted(count, noun)} {why}" for count, noun, why in counts if count]
    return ", ".join(filter(None, (_WITHOUT_A_REFERENCE.get(operator.held_to), *parts)))


def judged_by(operator: OperatorSummary) -> str:
    return f"judged by the base's reference, from {(operator.reference_from or '')[:10]}"


def unsupported_word(report: Report) -> str:
    return "Refused" if shown_operators(report.operators) else "Unsupported"


def declared_operator(finding: Finding) -> str | None:
    return None if finding.operator == COPY_NAME else finding.operator


def headline(finding: Finding) -> str:
    operator = declared_operator(finding)
    return f"{fault_name(finding)} in {operator}" if operator else fault_name(finding)


def fault_name(finding: Finding) -> str:
    if finding.kind == "source_changed" and declared_operator(finding):
        return "Input changed"
    if finding.kind == "illegal_access" and finding.access:
        size = f" of {counted(finding.size, 'byte')}" if finding.size else ""
        return f"Illegal {finding.access}{size}"
    if finding.detector == SUPPORT:
        return "Support lost"
    if finding.detector == CHANGE:
        return "Changed values"
    return words(finding.kind).capitalize()


def location(finding: Finding) -> str:
    return f"{finding.file}:{finding.line}" if finding.file else finding.case or ""
