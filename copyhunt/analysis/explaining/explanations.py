"""Shares a slowdown out among kernels, copies and the host, and leads with the largest part."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

from copyhunt.analysis.explaining.activity_changes import (
    added_host_seconds,
    count_change,
    host_time,
    more_calls,
    slower_transfers,
    subject_of,
)
from copyhunt.analysis.explaining.kernel_changes import Change, changes_in
from copyhunt.analysis.explaining.matching import Kernel, Match, match_kernels
from copyhunt.analysis.explaining.repeats import with_repeats_of
from copyhunt.analysis.explaining.tables import activity_rows, kernel_rows
from copyhunt.model.explanation import Explanation
from copyhunt.model.trace import Recording
from copyhunt.wording import counted, duration, listed

_MOST_KERNELS, _MOST_DETAILS = 3, 8  # that are put into words
_LARGE_SHARE, _MOST, _NOTABLE_SHARE = 0.25, 0.5, 0.1  # of the slowdown
_KERNEL_NOISE = 0.01
_REPEATED = 3  # launches
_AS_BEFORE = "The kernels take as long as before"


def not_traced(cases: Sequence[str], why: str) -> Explanation:
    first_line = why.partition("\n")[0][:500]
    return Explanation(tuple(cases), "not_traced", f"It was not traced: {first_line}.")


def codes_to_read(recording: Recording) -> list[str]:
    """Disassembling is slow, so only the slower kernels whose code has changed are read."""
    codes = []
    for match in _Attribution(recording).blamed():
        old, new = (side[0].main.code if side else None for side in (match.before, match.after))
        if old and new and old != new:
            codes += [old, new]
    return list(dict.fromkeys(codes))


def explain(recording: Recording) -> Explanation:
    slowdown = recording.slowdown
    if not (recording.before.launches or recording.after.launches or recording.after.activities):
        return Explanation(
            slowdown.cases, "host", "Neither side uses the GPU, so the time went on the host."
        )
    attribution = _Attribution(recording)
    first, *others = attribution.changes()
    summary = " ".join(change.sentence for change in (first, *others[:1]))
    details = [change.sentence for change in others[1:]][:_MOST_DETAILS]
    if recording.why_no_listings:
        details.append(f"The machine code was not compared: {recording.why_no_listings}.")
    shares = [(match, attribution.share_of(match)) for match in attribution.matches]
    return Explanation(
        slowdown.cases,
        first.reason,
        summary,
        tuple(details),
        slowdown.scope,
        kernel_rows(shares, attribution.recording),
        activity_rows(attribution.recording),
    )


class _Attribution:
    def __init__(self, recording: Recording) -> None:
        self._is_command = recording.slowdown.scope == "command"
        if self._is_command:
            recording = replace(recording, after=with_repeats_of(recording.before, recording.after))
        self.recording = recording
        self.matches = match_kernels(recording.before, recording.after)
        self._slower = [match for match in self.matches if self._is_slower(match)]
        self._transfers = sorted(slower_transfers(recording), reverse=True)
        self._host_seconds = added_host_seconds(recording)
        # In a call, work may have moved from one kernel to another. A command has other cases too.
        counted_in = self._slower if self._is_command else self.matches
        self._kernel_seconds = sum(match.added_seconds for match in counted_in)
        on_gpu = self._kernel_seconds + sum(seconds for seconds, _ in self._transfers)
        measured = (
            on_gpu + self._host_seconds if self._is_command else recording.slowdown.added_seconds
        )
        self._whole = max(measured, sum(match.added_seconds for match in self._slower), 1e-12)
        self._gpu_share = on_gpu / self._whole

    def share_of(self, match: Match) -> float:
        return match.added_seconds / self._whole if match in self._slower else 0

    def blamed(self) -> list[Match]:
        if self._kernel_seconds < _NOTABLE_SHARE * self._whole:
            return []
        first, others = self._slower[:1], self._slower[1:_MOST_KERNELS]
        return first + [match for match in others if self.share_of(match) >= _NOTABLE_SHARE]

    def changes(self) -> list[Change]:
        """At least one, the costliest first."""
        blamed = self.blamed()
        parts = [(match.added_seconds, self._about(match)) for match in blamed]
        parts += [
            (s, [change]) for s, change in self._transfers if s >= _NOTABLE_SHARE * self._whole
        ]
        parts.sort(key=lambda part: -part[0])
        on_gpu = [change for _, changes in parts for change in changes]
        calls = list(more_calls(self.recording))
        launches = self._more_launches(besides=blamed)
        is_split = any(change.reason == "launches" for change in on_gpu[:1])
        if on_gpu and (is_split or self._gpu_share >= (_MOST if calls else _LARGE_SHARE)):
            return on_gpu + calls + launches
        as_before = [] if on_gpu else [Change("none", f"{_AS_BEFORE}.")]
        if calls:
            return [calls[0], *as_before, *calls[1:], *launches, *on_gpu]
        if launches:
            return launches + on_gpu
        return self._on_the_host(on_gpu)

    def _on_the_host(self, on_gpu: list[Change]) -> list[Change]:
        before, after = self.recording.before, self.recording.after
        slowdown = self.recording.slowdown
        if after.streams < before.streams:
            streams = f"{counted(after.streams, 'stream')} where it used {before.streams}"
            return [Change("streams", f"{subject_of(self.recording)} uses {streams}."), *on_gpu]
        is_traced = self._host_seconds >= _LARGE_SHARE * self._whole
        # A call's rounds have measured the GPU's time apart, and that is not what got slower.
        if is_traced or (slowdown.metric == "call" and not self._is_command):
            text = f"{_AS_BEFORE}, so the time went on the host."
            if on_gpu:
                text = f"Only {self._gpu_share:.0%} of it is on the GPU. The rest went on the host."
            where = [Change("host", host_time(self.recording))] if is_traced else []
            return [Change("host", text), *where, *on_gpu]
        text = "Nothing in the traces differs enough to account for it."
        if on_gpu:
            return [Change("none", text), *on_gpu]
        return [Change("none", f"{_AS_BEFORE}."), Change("none", text)]

    def _is_slower(self, match: Match) -> bool:
        old, new = match.seconds
        if not self._is_command:
            return new > (1 + _KERNEL_NOISE) * old
        # A kernel that has slowed far less than the case did cannot be the reason for it.
        least_rise = max(_KERNEL_NOISE, _LARGE_SHARE * (self.recording.slowdown.ratio - 1))
        all_kernels = sum(launches.seconds for launches in self.recording.before.launches)
        is_setup = match.counts[1] < _REPEATED and new - old < _NOTABLE_SHARE * all_kernels
        return new > (1 + least_rise) * old and not is_setup

    def _about(self, match: Match) -> list[Change]:
        old, new = match.seconds
        share = self.share_of(match)
        is_alone = len(self.matches) == 1 and share > 1 - _LARGE_SHARE
        of_it = "" if is_alone else f", which is {share:.0%} of the slowdown"
        if not match.before:
            text = f"{_names(match.after)} is new and takes {duration(new)}{of_it}."
            return [Change("kernel", text)]
        takes = "takes" if len(match.after) == 1 else "take"
        longer = (
            f"{new / old:.1f} times as long" if new >= 1.5 * old else f"{new / old - 1:.0%} longer"
        )
        longer = f"{longer}, {duration(new)} against {duration(old)}{of_it}"
        main = match.before[0].main, match.after[0].main
        changes = changes_in(*main, self.recording)
        if self._has_more_launches(match):
            together = Change("launches", f"Together the launches take {longer}.")
            return [self._launches(match), together, *(c for c in changes if c.reason != "grid")]
        if not changes:
            what = (
                "machine code and its launch are" if main[0].code and main[1].code else "launch is"
            )
            changes = [Change("kernel", f"Its {what} as before.")]
        return [Change(changes[0].reason, f"{_new_names(match)} {takes} {longer}."), *changes]

    def _has_more_launches(self, match: Match) -> bool:
        return match.added_launches >= (_REPEATED if self._is_command else 1)

    def _more_launches(self, besides: list[Match]) -> list[Change]:
        if sum(match.added_launches for match in self.matches) < 1:
            return []
        risen = [m for m in self.matches if self._has_more_launches(m) and m not in besides]
        risen.sort(key=lambda match: -match.added_launches)
        return [self._launches(match) for match in risen[:_MOST_KERNELS]]

    def _launches(self, match: Match) -> Change:
        how_often = count_change(*match.counts)
        text = f"{subject_of(self.recording)} launches {_new_names(match)} {how_often}"
        if match.before:
            old, new = (prod(side[0].main.grid) for side in (match.before, match.after))
            if new < old:
                text += f", with {counted(new, 'block')} each in place of {old:,}"
        return Change("launches", f"{text}.")


def _names(kernels: tuple[Kernel, ...]) -> str:
    return listed([f"`{kernel.name}`" for kernel in kernels])


def _new_names(match: Match) -> str:
    old, new = _names(match.before), _names(match.after)
    return new if old in ("", new) else f"{new} (in place of {old})"
