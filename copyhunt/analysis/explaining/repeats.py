"""Makes two traces of a benchmark command comparable.

Most benchmark libraries repeat the work for a set time, so they repeat slower work less often.
What a command does once, to set itself up, cannot be told from what it repeats. So a count has
changed only if neither would account for it.
"""

from dataclasses import replace
from statistics import median

from copyhunt.analysis.explaining.matching import Kernel, Match, match_kernels
from copyhunt.model.trace import Activity, ActivityKind, Trace

OFTEN = 5  # what happens less often belongs to the setting up

_UNEVEN = 1.8  # a library chooses each case's repeats apart, so a smaller change is noise


def with_repeats_of(before: Trace, after: Trace) -> Trace:
    """`after`, as if it had repeated its work as often as `before`."""
    matches, launches = match_kernels(before, after), []
    repeats = _repeats(before, after, matches)
    for match in matches:
        new = [each for kernel in match.after for each in kernel.launches]
        if _is_launched_as_often(match, repeats):
            counts = [each.count for each in match.before[0].launches]
        else:
            counts = [each.count / (repeats if match.counts[1] >= OFTEN else 1) for each in new]
        launches += [
            replace(each, count=count, seconds=each.seconds * count / each.count)
            for each, count in zip(new, counts, strict=True)
        ]
    had = {(each.kind, each.name): each.count for each in before.activities}
    return replace(
        after,
        launches=tuple(launches),
        activities=tuple(
            _scaled(a, had.get((a.kind, a.name), 0), repeats) for a in after.activities
        ),
        host_seconds=after.host_seconds / repeats,
    )


def _repeats(before: Trace, after: Trace, matches: list[Match]) -> float:
    """Those of `after`, over those of `before`."""
    if timers := _ratio_of("timer", before, after):
        return timers
    steady = [m.counts for m in matches if _has_same_shapes(m) and min(m.counts) >= OFTEN]
    ratio = median(new / old for old, new in steady) if steady else _ratio_of("wait", before, after)
    return min(1, ratio or 1)  # more of these may be what made it slower


def _ratio_of(kind: ActivityKind, before: Trace, after: Trace) -> float | None:
    old, new = (sum(a.count for a in t.activities if a.kind == kind) for t in (before, after))
    return new / old if min(old, new) >= OFTEN else None


def _scaled(activity: Activity, had: float, repeats: float) -> Activity:
    if activity.count < OFTEN or (had < OFTEN and activity.count < had + OFTEN):
        return activity
    may_be_unchanged = min(1, repeats) * had <= activity.count <= max(1, repeats) * had + OFTEN
    factor = had / activity.count if may_be_unchanged and had else 1 / repeats
    count, seconds, size = (factor * n for n in (activity.count, activity.seconds, activity.bytes))
    return replace(activity, count=count, seconds=seconds, bytes=size)


def _is_launched_as_often(match: Match, repeats: float) -> bool:
    if not len(match.before) == len(match.after) == 1:
        return False
    if len(match.before[0].launches) != len(match.after[0].launches):
        return False
    old, new = match.counts
    slack = 1 if repeats == 1 else _UNEVEN
    if _has_same_shapes(match):
        return new <= max(1, slack * repeats) * old
    return old == new or repeats * old / slack <= new <= repeats * old * slack


def _has_same_shapes(match: Match) -> bool:
    return _shapes(match.before) == _shapes(match.after)


def _shapes(kernels: tuple[Kernel, ...]) -> list[tuple[int, ...]]:
    return [(*each.grid, *each.block) for kernel in kernels for each in kernel.launches]
