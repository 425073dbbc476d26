"""Says what differs around the kernels: copies, waits, allocations and the host's own time."""

from collections.abc import Iterator

from copyhunt.analysis.explaining.change import Change
from copyhunt.analysis.explaining.repeats import OFTEN
from copyhunt.model.explanation import Reason
from copyhunt.model.trace import Activity, ActivityKind, Recording, Scope, Trace
from copyhunt.wording import byte_size, duration, listed

WHO: dict[Scope, str] = {"call": "Each call", "command": "The command"}

_CALLS: dict[ActivityKind, tuple[Reason, str]] = {
    "module_load": ("module_loads", "loads a module"),
    "allocation": ("allocations", "allocates or frees memory"),
    "wait": ("waits", "waits for the GPU"),
}
_RISE_IN_A_COMMAND = 1.3  # its counts are scaled to the other side's repeats, so are not exact
_SETUP_CALLS = 30  # a few more kernels or arrays can bring this many


def total(trace: Trace, kind: ActivityKind, name: str | None = None) -> Activity:
    chosen = [a for a in trace.activities if a.kind == kind and name in (None, a.name)]
    amounts = (sum(getattr(a, key) for a in chosen) for key in ("count", "seconds", "bytes"))
    return Activity(kind, name or kind, *amounts)


def has_risen(old: float, new: float, scope: Scope) -> bool:
    return new >= (old + 1 if scope == "call" else max(_RISE_IN_A_COMMAND * old, old + OFTEN))


def how_often(old: float, new: float, scope: Scope) -> str:
    if scope == "call":
        return f"{_times(new)}, " + (f"up from {_times(old)}" if old else "and did not before")
    if old < OFTEN:  # which then belong to its setting up
        return "repeatedly, and did not before"
    return f"about {new / old:,.{0 if new >= 2.5 * old else 1}f} times as often"


def more_calls(recording: Recording) -> Iterator[Change]:
    before, after, scope = recording.before, recording.after, recording.slowdown.scope
    for kind, (reason, verb) in _CALLS.items():
        old, new = total(before, kind).count, total(after, kind).count
        is_setup = scope == "command" and kind != "wait" and new - old < _SETUP_CALLS
        if has_risen(old, new, scope) and not is_setup:
            risen = [
                each.name
                for each in after.activities
                if each.kind == kind
                and has_risen(total(before, kind, each.name).count, each.count, scope)
            ]
            names = f" ({listed(risen)})" if risen else ""
            yield Change(reason, f"{WHO[scope]} {verb}{names} {how_often(old, new, scope)}.")


def slower_transfer(old: Activity, new: Activity, scope: Scope) -> Change:
    was = f"{byte_size(old.bytes)} in {duration(old.seconds)}" if old.count else "none"
    now = f"{byte_size(new.bytes)} of {new.name}, which take {duration(new.seconds)}"
    return Change("transfers", f"{WHO[scope]} has {now}, where it had {was}.")


def host_time(recording: Recording) -> Change:
    before, after = recording.before, recording.after
    old, new, where = before.host_seconds, after.host_seconds, "between its calls to CUDA"
    if after.lead_seconds - before.lead_seconds > (new - old) / 2:
        old, new, where = before.lead_seconds, after.lead_seconds, "before its first launch"
    if recording.slowdown.scope == "command" and old:
        return Change("host", f"The command spends {new / old:.1f} times as long {where}.")
    who = WHO[recording.slowdown.scope]
    return Change("host", f"{who} spends {duration(new)} {where}, up from {duration(old)}.")


def _times(count: float) -> str:
    return {1: "once", 2: "twice"}.get(round(count), f"{count:,.0f} times")
