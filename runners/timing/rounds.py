"""Gathers one revision's rounds, and retakes those that were disturbed."""

from collections import Counter
from collections.abc import Collection, Sequence

from copyhunt.model.report import TIMING, Check, Timing
from copyhunt.reporting.merging import joined_rounds
from copyhunt.runners.machine.gpu_watch import GpuWatch
from copyhunt.runners.testable import Round, Sampler
from copyhunt.wording import counted

_MAX_RETAKES = 3


class Rounds:
    def __init__(self, samplers: Sequence[Sampler], watch: GpuWatch) -> None:
        self.taken = 0
        self.samplers = samplers
        self.watch = watch
        self._timings: dict[str, list[Timing]] = {}
        self._failures: dict[str, str] = {}
        self._retakes_left = _MAX_RETAKES
        self._disturbed: Counter[str] = Counter()

    def take_one(self, sampler: Sampler, only: Collection[str] | None = None) -> None:
        taken = self._sample(sampler, only)
        while self.watch.disturbance and self._retakes_left:
            self._retakes_left -= 1
            taken = self._sample(sampler, only)
        self._disturbed.update(filter(None, [self.watch.disturbance]))
        self._failures |= taken.failures
        for timing in taken.timings:
            self._timings.setdefault(timing.case, []).append(timing)

    def timings(self) -> tuple[Timing, ...]:
        return tuple(
            joined_rounds(rounds)
            for case, rounds in self._timings.items()
            if case not in self._failures
        )

    def disturbances(self) -> tuple[str, ...]:
        return tuple(f"{why} in {counted(n, 'round')}" for why, n in self._disturbed.items())

    def summary(self, seconds: float) -> Check:
        reason = next((f"{why} (case {name})" for name, why in self._failures.items()), None)
        total = len(self._timings.keys() | self._failures.keys())
        return Check(
            TIMING,
            "not_checked" if reason else "clean",
            reason,
            total - len(self._failures),
            total,
            round(seconds, 2),
        )

    def _sample(self, sampler: Sampler, only: Collection[str] | None) -> Round:
        self.watch.start_round()
        return sampler.sample(only, self.watch.look)
