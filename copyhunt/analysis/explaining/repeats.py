"""Makes two traces of a benchmark command comparable.

Most benchmark libraries repeat the work for a set time, so they repeat slower work less often.
"""

from dataclasses import replace
from statistics import median

from copyhunt.analysis.explaining.matching import Match, match_kernels
from copyhunt.model.trace import ActivityKind, Launches, Trace

_OFTEN = 5  # what happens less often may belong to the setting up
_UNEVEN = 1.8  # a library chooses each case's repeats apart, so a smaller rise in launches is noise


def with_repeats_of(before: Trace, after: Trace) -> Trace:
    """`after`, as if it had repeated its work as often as `before`."""
    matches, launches = match_kernels(before, after), []
    repeats = _repeats(before, after, matches)
    for match in matches:
        new = [each for kernel in match.after for each in kernel.launches]
        counts = _counts_before(match, repeats) or [each.count / repeats for each in new]
        launches += [
            replace(each, count=count, seconds=each.seconds * count / each.count)
            for each, count in zip(new, counts, strict=True)
        ]
    activities = tuple(
        replace(a, count=a.count / repeats, seconds=a.seconds / repeats, bytes=a.bytes / repeats)
        if a.count >= _OFTEN
        else a
        for a in after.activities
    )
    host_seconds = after.host_seconds / repeats
    return replace(
        after, launches=tuple(launches), activities=activities, host_seconds=host_seconds
    )


def _repeats(before: Trace, after: Trace, matches: list[Match]) -> float:
    """Those of `after`, over those of `before`."""
    if timers := _ratio_of("timer", before, after):
        return timers
    steady = [m.counts for m in matches if _has_same_shapes(m) and min(m.counts) >= _OFTEN]
    ratio = median(new / old for old, new in steady) if steady else _ratio_of("wait", before, after)
    return min(1, ratio or 1)  # more of these may be what made it slower


def _ratio_of(kind: ActivityKind, before: Trace, after: Trace) -> float | None:
    old, new = (sum(a.count for a in t.activities if a.kind == kind) for t in (before, after))
    return new / old if min(old, new) >= _OFTEN else None


def _counts_before(match: Match, repeats: float) -> list[float] | None:
    """For a kernel that each repeat launches as often as it did."""
    if len(match.before) != 1 or len(match.after) != 1:
        return None
    old, new = match.before[0].launches, match.after[0].launches
    if len(old) != len(new):
        return None
    growth = match.counts[1] / repeats / match.counts[0]
    has_risen = growth >= _UNEVEN or (growth > 1 and repeats == 1)
    has_fallen = growth <= 1 / _UNEVEN and not _has_same_shapes(match)
    is_setup = match.counts[0] == match.counts[1] < _OFTEN
    return [each.count for each in old] if is_setup or not (has_risen or has_fallen) else None


def _has_same_shapes(match: Match) -> bool:
    old, new = (
        [_shape(e) for k in side for e in k.launches] for side in (match.before, match.after)
    )
    return old == new


def _shape(launches: Launches) -> tuple[int, ...]:
    return (*launches.grid, *launches.block)
