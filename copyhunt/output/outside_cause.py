"""A cause outside the repository as lines of text, for a message or a night's digest."""

from copyhunt.analysis.environments import OutsideCause
from copyhunt.wording import quantity, sentence

_TIMES_SHOWN, _COMMANDS_SHOWN = 5, 3


def outside_cause_lines(cause: OutsideCause) -> list[str]:
    lines = [sentence(cause.explanation)]
    for each in cause.times[:_TIMES_SHOWN]:
        before, after = quantity(each.before, each.unit), quantity(each.after, each.unit)
        lines.append(f"{each.case} ({each.metric} time): {before} → {after}")
    return lines + [f"To name the release: {each}" for each in cause.commands[:_COMMANDS_SHOWN]]
