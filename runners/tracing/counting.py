"""Adds the hardware's counters to the recordings in which a kernel got slower."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from copyhunt.analysis.explaining.explanations import launches_to_count
from copyhunt.model.trace import Counters, Launches, Recording
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.machine.gpu_sharing import checks_at_once
from copyhunt.runners.tracing.replays import Replay

_MOST_LAUNCHES = 40  # in a call; the profiler repeats each of them about ten times


def with_counters(recordings: list[Recording], sides: Sequence[Replay]) -> list[Recording]:
    results = dict(enumerate(recordings))
    wanted = {}
    for position, recording in results.items():
        pairs = launches_to_count(recording)
        if pairs and _has_many_launches(recording):
            reason = f"a call has more than {_MOST_LAUNCHES} launches"
            results[position] = replace(recording, why_no_counters=reason)
        elif pairs:
            wanted[position] = pairs
    if not wanted:
        return list(results.values())
    cases = [recordings[position].slowdown.cases[0] for position in wanted]

    def count(side: int) -> list[dict[str, Counters]]:
        return _count(sides[side], cases, [[p[side] for p in pairs] for pairs in wanted.values()])

    try:
        # The profiler lets only one process at a time run its kernels.
        with ThreadPoolExecutor(min(2, checks_at_once(sides[0].workspace.device))) as pool:
            before, after = pool.map(count, (0, 1))
        for position, old, new in zip(wanted, before, after, strict=True):
            results[position] = replace(results[position], counters_before=old, counters_after=new)
    except UnavailableError as error:
        results |= {at: replace(results[at], why_no_counters=str(error)) for at in wanted}
    return list(results.values())


def _has_many_launches(recording: Recording) -> bool:
    traces = (recording.before, recording.after)
    most = max(sum(each.count for each in trace.launches) for trace in traces)
    return recording.slowdown.scope == "call" and most > _MOST_LAUNCHES


def _count(
    side: Replay, cases: list[str], wanted: list[list[Launches]]
) -> list[dict[str, Counters]]:
    """For each case, the counters of the longest launch that is like each wanted one."""
    names = {symbol: name for records in side.records for symbol, name in records.names.items()}
    wanted_names = {each.name for launches in wanted for each in launches}
    symbols = [symbol for symbol, name in names.items() if name in wanted_names]
    results = []
    for launches, counted in zip(wanted, side.count(cases, symbols), strict=True):
        shapes = {(each.name, each.grid, each.block) for each in launches}
        alike = [c for c in counted if (names.get(c.symbol), c.grid, c.block) in shapes]
        alike.sort(key=lambda each: each.counters.get("nanoseconds", 0))
        results.append({names[each.symbol]: each.counters for each in alike})
    return results
