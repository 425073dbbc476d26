"""Picks, from all that differs in a slower kernel, what can account for its slowdown."""

from copyhunt.analysis.explaining.change import Change
from copyhunt.analysis.explaining.counter_changes import MEASURED, CountedKernel, counted_changes
from copyhunt.analysis.explaining.kernel_changes import changes_in
from copyhunt.model.explanation import Reason
from copyhunt.model.trace import Launches, Recording

# A change higher up causes those below it, and not the other way round.
_ORDER: tuple[Reason, ...] = (
    *("tensor_cores", "spills", "double_precision", "bank_conflicts", "atomics", "uncoalesced"),
    *("access_width", "special_functions", "divergence", "occupancy", "grid", "async_copies"),
    *("memory_traffic", "instructions", "barriers"),
)


def causes_in(old: Launches, new: Launches, recording: Recording) -> list[Change]:
    """The first is the cause, or says that none was found."""
    seen, kernel = changes_in(old, new, recording), CountedKernel.of(old, new, recording)
    if kernel:
        counted = counted_changes(kernel)
        confirmed = {change.reason for change in counted}
        # What the counters have measured no longer needs a guess. The code still gives the line.
        seen = [
            each._replace(can_account=each.reason in confirmed) if each.reason in MEASURED else each
            for each in seen
        ]
        seen = sorted([*seen, *counted], key=_rank)
    causes = [change for change in seen if change.can_account]
    others = [change for change in seen if not change.can_account]
    if causes:
        return causes + others
    text = "The cause was not found"
    if not others:
        what = "machine code and its launch are" if old.code and new.code else "launch is"
        text += f", and its {what} as before"
    return [Change("kernel", f"{text}. {_what_would_show_more(kernel, recording)}."), *others]


def _rank(change: Change) -> int:
    return _ORDER.index(change.reason) if change.reason in _ORDER else len(_ORDER)


def _what_would_show_more(kernel: CountedKernel | None, recording: Recording) -> str:
    if kernel is None and recording.why_no_counters:
        return f"The hardware's counters would show more, but {recording.why_no_counters}"
    return "`ncu --set full` on both revisions would show where its warps stall"
