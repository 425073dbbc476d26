"""The details of a hunt's cause as lines of text, for a terminal or a message."""

from collections.abc import Sequence

from copyhunt.analysis.environments import SlowedCase
from copyhunt.model.merged_ranges import Change
from copyhunt.wording import quantity, speed_change


def change_line(change: Change) -> str:
    place = f", in the submodule {change.submodule}" if change.submodule else ""
    return f"{change.commit} {change.title} ({change.author}){place}"


def through_lines(through: Sequence[Change]) -> list[str]:
    """From the culprit outwards."""
    return [f"Brought in by {change.short_name} {change.title}" for change in reversed(through)]


def time_line(slowed: SlowedCase) -> str:
    before, after = quantity(slowed.before, slowed.unit), quantity(slowed.after, slowed.unit)
    return f"{slowed.case} ({slowed.metric} time): {before} → {after}, {speed_change(slowed.ratio)}"
