"""Shares a slowdown out among the kernels, the copies and the host."""

from dataclasses import replace

from copyhunt.analysis.explaining.activity_changes import has_risen, total
from copyhunt.analysis.explaining.matching import Match, match_kernels
from copyhunt.analysis.explaining.repeats import OFTEN, with_repeats_of
from copyhunt.model.trace import Activity, Recording

LARGE_SHARE, _NOTABLE_SHARE = 0.25, 0.1  # of the slowdown

_MOST_BLAMED = 3
_KERNEL_NOISE, _AS_LONG = 0.01, 0.05  # as shares of the time before
_CLOCK_SECONDS = 2e-7  # a kernel's time varies by this much, however short it is
# The host's time varies far more than a kernel's, so beside a changed kernel it must double.
_HOST_RISE, _HOST_RISE_BESIDE_A_CHANGE = 1.2, 2


class Attribution:
    def __init__(self, recording: Recording) -> None:
        self.is_command = recording.slowdown.scope == "command"
        if self.is_command:
            recording = replace(recording, after=with_repeats_of(recording.before, recording.after))
        self.recording = recording
        self.matches = match_kernels(recording.before, recording.after)
        self._kernels_before = sum(match.seconds[0] for match in self.matches)
        self._slower = [match for match in self.matches if self._is_slower(match)]
        self._transfers = [
            (old, new)
            for new in recording.after.activities
            if self._is_slower_transfer(old := total(recording.before, "transfer", new.name), new)
        ]
        # In a call, work may have moved from one kernel to another. A command has other cases too.
        self._kernel_seconds = _added(self._slower if self.is_command else self.matches)
        on_gpu = self._kernel_seconds + sum(b.seconds - a.seconds for a, b in self._transfers)
        on_host = self._added_host_seconds()
        measured = on_gpu + on_host if self.is_command else recording.slowdown.added_seconds
        self._whole = max(measured, _added(self._slower), 1e-12)
        self.gpu_share, self.host_share = on_gpu / self._whole, on_host / self._whole
        self.lead_share = (
            recording.after.lead_seconds - recording.before.lead_seconds
        ) / self._whole

    @property
    def kernel_change(self) -> float:
        """In the time of all the kernels, as a share of it. It is 0 if they take as long."""
        added = _added(self.matches)
        is_noise = abs(added) <= _AS_LONG * self._kernels_before + _CLOCK_SECONDS
        return 0 if is_noise else added / (self._kernels_before or added)

    def share_of(self, match: Match) -> float:
        return match.added_seconds / self._whole if match in self._slower else 0

    def blamed_kernels(self) -> list[Match]:
        if self._kernel_seconds < _NOTABLE_SHARE * self._whole and self.kernel_change <= 0:
            return []
        first, others = self._slower[:1], self._slower[1:_MOST_BLAMED]
        return first + [match for match in others if self.share_of(match) >= _NOTABLE_SHARE]

    def blamed_transfers(self) -> list[tuple[Activity, Activity]]:
        least = _NOTABLE_SHARE * self._whole
        return [(old, new) for old, new in self._transfers if new.seconds - old.seconds >= least]

    def has_more_launches(self, match: Match) -> bool:
        return match.added_launches >= (OFTEN if self.is_command else 1)

    def _is_slower(self, match: Match) -> bool:
        old, new = match.seconds
        if not self.is_command:
            return new > (1 + _KERNEL_NOISE) * old
        # A kernel that has slowed far less than the case did cannot be the reason for it.
        least_rise = max(_KERNEL_NOISE, LARGE_SHARE * (self.recording.slowdown.ratio - 1))
        is_setup = match.counts[1] < OFTEN and new - old < _NOTABLE_SHARE * self._kernels_before
        return new > (1 + least_rise) * old and not is_setup

    def _is_slower_transfer(self, old: Activity, new: Activity) -> bool:
        if new.kind != "transfer" or new.seconds <= old.seconds:
            return False
        if not self.is_command:
            return True
        # The copies that set a command up vary by more than its kernels may take in all.
        amounts = (old.count, new.count), (old.bytes, new.bytes)
        return new.count >= OFTEN and any(has_risen(*each, "command") for each in amounts)

    def _added_host_seconds(self) -> float:
        old, new = self.recording.before.host_seconds, self.recording.after.host_seconds
        has_change = any(match.has_changed for match in self._slower)
        return (
            new - old
            if new > old * (_HOST_RISE_BESIDE_A_CHANGE if has_change else _HOST_RISE)
            else 0
        )


def _added(matches: list[Match]) -> float:
    return sum(match.added_seconds for match in matches)
