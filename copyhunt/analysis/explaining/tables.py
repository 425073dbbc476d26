"""The two sides' kernels and other activities, as a report keeps them."""

from itertools import zip_longest

from copyhunt.analysis.explaining.activity_changes import total
from copyhunt.analysis.explaining.attribution import Attribution
from copyhunt.analysis.explaining.kernel_changes import listings_of
from copyhunt.analysis.explaining.machine_code import code_diff
from copyhunt.analysis.explaining.matching import Kernel
from copyhunt.analysis.explaining.occupancy import occupancy
from copyhunt.model.explanation import ActivityRow, KernelRow, KernelSide, Tally
from copyhunt.model.trace import GpuLimits, Recording

_MOST_ROWS = 12


def kernel_rows(attribution: Attribution) -> tuple[KernelRow, ...]:
    """By their share of the slowdown, and then by their time."""
    recording, rows = attribution.recording, []
    limits = recording.limits
    shares = [(match, attribution.share_of(match)) for match in attribution.matches]
    for match, share in sorted(shares, key=lambda each: (-each[1], -max(each[0].seconds))):
        (old, new), *others = zip_longest(match.before, match.after)
        diff = code_diff(*listings_of(old.main, new.main, recording)) if old and new else []
        rows.append(KernelRow(_side(old, limits), _side(new, limits), round(share, 3), tuple(diff)))
        rows += [KernelRow(_side(old, limits), _side(new, limits)) for old, new in others]
    return tuple(rows[:_MOST_ROWS])


def activity_rows(recording: Recording) -> tuple[ActivityRow, ...]:
    traces, rows = (recording.before, recording.after), []
    names = {(a.kind, a.name) for trace in traces for a in trace.activities if a.kind != "timer"}
    for kind, name in sorted(names):
        old, new = (total(trace, kind, name) for trace in traces)
        rows.append(
            ActivityRow(name, _tally(old.count, old.seconds), _tally(new.count, new.seconds))
        )
    rows.sort(key=lambda row: row.before.count - row.after.count)
    return tuple(rows[:_MOST_ROWS])


def _tally(count: float, seconds: float) -> Tally:
    return Tally(round(count, 1), round(seconds, 9))


def _side(kernel: Kernel | None, limits: GpuLimits) -> KernelSide | None:
    if kernel is None:
        return None
    main, tally = kernel.main, _tally(kernel.count, kernel.seconds)
    return KernelSide(
        kernel.name,
        tally.count,
        tally.seconds,
        main.grid,
        main.block,
        main.registers,
        main.local_bytes,
        main.shared_bytes,
        round(occupancy(main, limits).share, 4),
    )
