"""Says what differs around the kernels: copies, waits, allocations and the host's own time."""

from collections.abc import Iterator

from copyhunt.analysis.explaining.kernel_changes import Change
from copyhunt.model.explanation import Reason
from copyhunt.model.trace import Activity, ActivityKind, Recording, Trace
from copyhunt.wording import byte_size, duration, listed

_CALLS: dict[ActivityKind, tuple[Reason, str]] = {
    "module_load": ("module_loads", "loads a module"),
    "allocation": ("allocations", "allocates or frees memory"),
    "wait": ("waits", "waits for the GPU"),
}
# A command's counts are scaled to the other side's repeats, so they are not exact.
_RISE_IN_A_COMMAND, _FEWEST_IN_A_COMMAND = 1.3, 5
_HOST_RISE = 1.2  # the host's time varies far more than a kernel's


def subject_of(recording: Recording) -> str:
    return "Each call" if recording.slowdown.scope == "call" else "The command"


def times(count: float) -> str:
    return {0: "never", 1: "once", 2: "twice"}.get(round(count), f"{count:,.0f} times")


def count_change(old: float, new: float) -> str:
    return f"{times(new)}, " + (f"up from {times(old)}" if old else "which it did not before")


def total(trace: Trace, kind: ActivityKind, name: str | None = None) -> Activity:
    chosen = [a for a in trace.activities if a.kind == kind and name in (None, a.name)]
    amounts = (sum(getattr(a, key) for a in chosen) for key in ("count", "seconds", "bytes"))
    return Activity(kind, name or kind, *amounts)


def more_calls(recording: Recording) -> Iterator[Change]:
    before, after = recording.before, recording.after
    for kind, (reason, verb) in _CALLS.items():
        old, new = total(before, kind).count, total(after, kind).count
        if _has_risen(old, new, recording):
            risen = [
                each.name
                for each in after.activities
                if each.kind == kind
                and _has_risen(total(before, kind, each.name).count, each.count, recording)
            ]
            names = f" ({listed(risen)})" if risen else ""
            yield Change(reason, f"{subject_of(recording)} {verb} {count_change(old, new)}{names}.")


def slower_transfers(recording: Recording) -> Iterator[tuple[float, Change]]:
    """Each with the time that it adds."""
    for new in recording.after.activities:
        old = total(recording.before, "transfer", new.name)
        if new.kind != "transfer" or new.seconds <= old.seconds:
            continue
        moves_more = (
            new.bytes > _RISE_IN_A_COMMAND * old.bytes and new.count >= _FEWEST_IN_A_COMMAND
        )
        # The copies that set a command up vary by more than its kernels may take in all.
        if (
            recording.slowdown.scope == "call"
            or moves_more
            or _has_risen(old.count, new.count, recording)
        ):
            was = f"{byte_size(old.bytes)} in {duration(old.seconds)}" if old.count else "none"
            text = (
                f"{subject_of(recording)} has {byte_size(new.bytes)} of {new.name}, "
                f"which take {duration(new.seconds)}, where it had {was}."
            )
            yield new.seconds - old.seconds, Change("transfers", text)


def added_host_seconds(recording: Recording) -> float:
    old, new = recording.before.host_seconds, recording.after.host_seconds
    return new - old if new > _HOST_RISE * old else 0


def host_time(recording: Recording) -> str:
    before, after = recording.before, recording.after
    old, new, where = before.host_seconds, after.host_seconds, "outside CUDA"
    if after.lead_seconds - before.lead_seconds > (new - old) / 2:
        old, new, where = before.lead_seconds, after.lead_seconds, "before its first launch"
    return f"{subject_of(recording)} spends {duration(new)} {where}, up from {duration(old)}."


def _has_risen(old: float, new: float, recording: Recording) -> bool:
    if recording.slowdown.scope == "call":
        return new >= old + 1
    return new >= max(_RISE_IN_A_COMMAND * old, old + _FEWEST_IN_A_COMMAND)
