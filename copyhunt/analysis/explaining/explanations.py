"""Puts an attribution into sentences, and leads with the largest part of the slowdown."""

from collections.abc import Sequence
from math import prod

from copyhunt.analysis.explaining.activity_changes import (
    WHO,
    host_time,
    how_often,
    more_calls,
    slower_transfer,
)
from copyhunt.analysis.explaining.attribution import LARGE_SHARE, Attribution
from copyhunt.analysis.explaining.causes import causes_in
from copyhunt.analysis.explaining.change import Change
from copyhunt.analysis.explaining.kernel_changes import changes_in
from copyhunt.analysis.explaining.matching import Kernel, Match
from copyhunt.analysis.explaining.tables import activity_rows, kernel_rows
from copyhunt.model.explanation import Explanation
from copyhunt.model.trace import Launches, Recording, Scope
from copyhunt.wording import counted, duration, listed

_MOST = 0.5  # of the slowdown
_MOST_DETAILS = 8
_ALSO = "These changes were not shown to matter:"


def not_traced(cases: Sequence[str], why: str) -> Explanation:
    first_line = why.partition("\n")[0][:500].rstrip(".")
    return Explanation(tuple(cases), "not_traced", f"It was not traced: {first_line}.")


def codes_to_read(recording: Recording) -> list[str]:
    """Disassembling is slow, so only the slower kernels whose code has changed are read."""
    codes = []
    for match in Attribution(recording).blamed_kernels():
        old, new = (side[0].main.code if side else None for side in (match.before, match.after))
        if old and new and old != new:
            codes += [old, new]
    return list(dict.fromkeys(codes))


def launches_to_count(recording: Recording) -> list[tuple[Launches, Launches]]:
    """Both sides of each slower kernel."""
    attribution = Attribution(recording)
    matches = attribution.blamed_kernels()
    paired = [m for m in matches if m.before and m.after and not attribution.has_more_launches(m)]
    return [(match.before[0].main, match.after[0].main) for match in paired]


def explain(recording: Recording) -> Explanation:
    attribution = Attribution(recording)
    changes = _changes(attribution)
    sentences = [change.sentence for change in changes if change.can_account]
    details = sentences[2:][:_MOST_DETAILS]
    if others := [change.sentence for change in changes if not change.can_account]:
        details.append(f"{_ALSO} {' '.join(others[:_MOST_DETAILS])}")
    if recording.why_no_listings:
        details.append(f"The machine code was not compared: {recording.why_no_listings}.")
    return Explanation(
        recording.slowdown.cases,
        changes[0].reason,
        " ".join(sentences[:2]),
        tuple(details),
        recording.slowdown.scope,
        kernel_rows(attribution),
        activity_rows(attribution.recording),
    )


def _changes(attribution: Attribution) -> list[Change]:
    """At least one, the costliest first."""
    recording = attribution.recording
    on_gpu, calls = _on_the_gpu(attribution), list(more_calls(recording))
    launches = _other_launches(attribution)
    # Launches and waits cost more than the GPU's time shows: they leave it idle.
    is_split = any(change.reason == "launches" for change in on_gpu[:1])
    if on_gpu and attribution.gpu_share >= (_MOST if calls else LARGE_SHARE):
        return on_gpu + calls + launches
    if attribution.lead_share >= _MOST and _host_can_matter(recording):
        return _on_the_host(attribution) + on_gpu + calls + launches
    if is_split:
        return on_gpu + calls + launches
    kernels = on_gpu or [Change("none", f"{_all_kernels(attribution)}.")]
    if calls:
        return [calls[0], *kernels, *calls[1:], *launches]
    if launches:
        return launches + kernels
    if (now := recording.after.streams) < (was := recording.before.streams) and now:
        text = f"Each call uses {counted(now, 'stream')} where it used {was}."
        return [Change("streams", text), *kernels]
    if attribution.host_share >= LARGE_SHARE and _host_can_matter(recording):
        return _on_the_host(attribution) + on_gpu
    if on_gpu and attribution.kernel_change > 0:
        return on_gpu
    if recording.slowdown.metric == "call":  # the rounds have measured the GPU's time apart
        return _on_the_host(attribution) + on_gpu
    return [Change("none", "Nothing in the traces differs enough to account for it."), *kernels]


def _host_can_matter(recording: Recording) -> bool:
    """A call's device time is taken with all of its work queued, unless it waits in between."""
    slowdown = recording.slowdown
    waits = any(each.kind == "wait" for each in recording.after.activities)
    return slowdown.scope == "command" or slowdown.metric == "call" or waits


def _on_the_host(attribution: Attribution) -> list[Change]:
    is_all = attribution.kernel_change <= 0 and not attribution.blamed_transfers()
    link = "so" if is_all else "but most of"
    text = f"{_all_kernels(attribution)}, {link} the time went on the host."
    if attribution.host_share < LARGE_SHARE:
        return [Change("host", text)]
    return [Change("host", text), host_time(attribution.recording)]


def _all_kernels(attribution: Attribution) -> str:
    if not attribution.matches:
        return "Neither side launches a kernel"
    if (change := attribution.kernel_change) > 0:
        return f"The kernels take {_longer(1 + change)}"
    return f"The kernels take {'less time than' if change else 'as long as'} before"


def _on_the_gpu(attribution: Attribution) -> list[Change]:
    scope = attribution.recording.slowdown.scope
    parts = [
        (m.added_seconds, _slower_kernel(m, attribution)) for m in attribution.blamed_kernels()
    ]
    for old, new in attribution.blamed_transfers():
        parts.append((new.seconds - old.seconds, [slower_transfer(old, new, scope)]))
    parts.sort(key=lambda part: -part[0])
    return [change for _, changes in parts for change in changes]


def _slower_kernel(match: Match, attribution: Attribution) -> list[Change]:
    (old, new), share = match.seconds, attribution.share_of(match)
    each = ""
    if attribution.is_command:  # whose totals depend on how long it happens to run
        old, new, each = old / (match.counts[0] or 1), new / match.counts[1], " a launch"
    part = "" if share > 1 - LARGE_SHARE else f", which is {share:.0%} of the slowdown"
    if not match.before:
        return [
            Change(
                "kernel", f"{_names(match.after)} is new, and takes {duration(new)}{each}{part}."
            )
        ]
    mains = match.before[0].main, match.after[0].main
    longer = _longer(match.seconds[1] / match.seconds[0])
    if attribution.has_more_launches(match):
        return [
            _more_launches(match, attribution.recording.slowdown.scope),
            Change("launches", f"Together the launches take {longer}."),
            *(each for each in changes_in(*mains, attribution.recording) if each.reason != "grid"),
        ]
    changes = causes_in(*mains, attribution.recording)
    takes = "takes" if len(match.after) == 1 else "take"
    times = f"{duration(new)}{each} against {duration(old)}"
    return [
        Change(changes[0].reason, f"{_new_names(match)} {takes} {longer}, {times}{part}."),
        *changes,
    ]


def _other_launches(attribution: Attribution) -> list[Change]:
    """Of a kernel whose own time is not to blame."""
    matches, blamed = attribution.matches, attribution.blamed_kernels()
    risen = [
        match for match in matches if attribution.has_more_launches(match) and match not in blamed
    ]
    if not risen or sum(match.added_launches for match in matches) < 1:
        return []
    most = max(risen, key=lambda match: match.added_launches)
    return [_more_launches(most, attribution.recording.slowdown.scope)]


def _more_launches(match: Match, scope: Scope) -> Change:
    text = f"{WHO[scope]} launches {_new_names(match)} {how_often(*match.counts, scope)}"
    if len(match.before) == len(match.after) == 1:
        old, new = (prod(side[0].main.grid) for side in (match.before, match.after))
        if new < old:
            text += f", with {counted(new, 'block')} in place of {old:,}"
    return Change("launches", f"{text}.")


def _longer(ratio: float) -> str:
    return f"{ratio:,.1f} times as long" if ratio >= 1.5 else f"{ratio - 1:.0%} longer"


def _names(kernels: tuple[Kernel, ...]) -> str:
    return listed([f"`{kernel.name}`" for kernel in kernels])


def _new_names(match: Match) -> str:
    old, new = _names(match.before), _names(match.after)
    return new if old in ("", new) else f"{new} (in place of {old})"
