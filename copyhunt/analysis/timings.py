"""Compares many cases at once, with the error of doing so under control."""

import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import median

import numpy as np

from copyhunt.analysis.fingerprints import fingerprint
from copyhunt.analysis.timing_verdicts import CONFIDENCE, Comparison, RoundStats, compare_stats
from copyhunt.model.report import Metric, Rounds, Thresholds, Timing
from copyhunt.model.units import conversion_factor

# Alternating rounds are judged only at these counts, and each look takes its share of the error.
LOOKS = (4, 6, 9, 14, 21, 32, 48)

_FALSE_ALARM_RATE = 0.01  # at most, for all the verdicts of one comparison together


@dataclass(slots=True)
class Summary:
    """A timing without its samples."""

    case: str
    digest: str
    call: RoundStats
    device: RoundStats | None = None
    memcpy_seconds: float | None = None
    unit: str = "s"
    higher_is_better: bool = False
    bytes_moved: int = 0

    @property
    def primary(self) -> RoundStats:
        return self.device or self.call

    @property
    def stats(self) -> dict[Metric, RoundStats]:
        return {"device": self.device, "call": self.call} if self.device else {"call": self.call}

    @property
    def bandwidth(self) -> float | None:
        """In bytes a second."""
        return (
            self.bytes_moved / self.primary.typical
            if self.bytes_moved and self.unit == "s"
            else None
        )

    def stats_of(self, metric: Metric) -> RoundStats:
        return self.call if metric == "call" else self.primary

    def facing(self, higher_is_better: bool) -> "Summary":
        """As if it had been read with that direction, so that a correction keeps its history."""
        if higher_is_better == self.higher_is_better:
            return self
        if self.digest != result_digest(self.unit, self.higher_is_better):
            return self
        return replace(
            self,
            digest=result_digest(self.unit, higher_is_better),
            call=self.call.turned_over(),
            device=self.device and self.device.turned_over(),
            higher_is_better=higher_is_better,
        )

    def in_unit(self, unit: str) -> "Summary":
        """Unchanged unless it is another tool's result, in a unit that differs only in scale."""
        if unit == self.unit or self.digest != result_digest(self.unit, self.higher_is_better):
            return self
        if (factor := conversion_factor(self.unit, unit)) is None:
            return self
        is_rate = self.higher_is_better
        return replace(
            self,
            digest=result_digest(unit, is_rate),
            call=self.call.scaled(factor, is_rate=is_rate),
            device=self.device and self.device.scaled(factor, is_rate=is_rate),
            unit=unit,
        )

    @property
    def share_of_limit(self) -> float | None:
        """Its bandwidth over a memcpy's. A slow machine leaves this as it was."""
        return self.memcpy_seconds and self.memcpy_seconds / self.primary.typical


@dataclass(slots=True)
class CaseComparison:
    base: Summary
    head: Summary
    call: Comparison
    device: Comparison | None

    @property
    def case(self) -> str:
        return self.head.case

    @property
    def result(self) -> Comparison:
        return self.device or self.call

    @property
    def results(self) -> dict[Metric, Comparison]:
        return {"device": self.device, "call": self.call} if self.device else {"call": self.call}

    @property
    def is_slower(self) -> bool:
        return "slower" in (self.result.verdict, self.call.verdict)


def result_digest(unit: str, higher_is_better: bool) -> str:
    """Of another tool's result, whose input is not known."""
    return fingerprint(unit, higher_is_better)


def typical(rounds: Rounds) -> float:
    return median(map(median, rounds))


def summarize(timings: Sequence[Timing]) -> list[Summary]:
    medians = iter(_medians([samples for t in timings for samples in (*t.call, *t.device)]))

    def cost(rounds: Rounds, timing: Timing) -> RoundStats:
        """A rate is turned over, so that a ratio above 1 always means worse."""
        stats = RoundStats.of_medians(list(islice(medians, len(rounds))))
        return stats.turned_over() if timing.higher_is_better else stats

    return [
        Summary(
            t.case,
            t.digest,
            cost(t.call, t),
            cost(t.device, t) if t.device else None,
            t.memcpy_seconds,
            t.unit,
            t.higher_is_better,
            t.bytes_moved,
        )
        for t in timings
    ]


def _medians(rounds: list[tuple[float, ...]]) -> list[float]:
    """All rounds of one length at once, since a report may hold tens of thousands."""
    places, medians = defaultdict(list), np.empty(len(rounds))
    for place, samples in enumerate(rounds):
        places[len(samples)].append(place)
    for length, alike in places.items():
        pack = struct.Struct(f"{length}d").pack  # twice as quick as NumPy is on tuples
        rows = np.frombuffer(b"".join([pack(*rounds[place]) for place in alike]))
        rows = np.sort(rows.reshape(-1, length))
        medians[alike] = (rows[:, length // 2] + rows[:, (length - 1) // 2]) / 2
    return list(medians.tolist())


def threshold_for(thresholds: Thresholds, metric: Metric, *, on_host: bool) -> float:
    if metric == "device":
        return thresholds.device
    return thresholds.host if on_host else thresholds.call


def compare_cases(
    base: list[Summary],
    head: list[Summary],
    thresholds: Thresholds,
    *,
    on_host: bool,
    sequential: bool,
    verdict_count: int | None = None,
) -> list[CaseComparison]:
    """The cases that both have, worst first.

    The more verdicts there are, the surer each must be. If these cases are only some of a run's,
    `verdict_count` says how many verdicts all of them would give.
    """
    pairs = list(_paired(base, head, base_has_direction=sequential))
    verdict_count = verdict_count or sum(2 if after.device else 1 for _, after in pairs)
    error = min(1 - CONFIDENCE, _FALSE_ALARM_RATE / max(1, verdict_count))
    confidence = 1 - error / (len(LOOKS) if sequential else 1)
    call_threshold = threshold_for(thresholds, "call", on_host=on_host)
    cases = [
        CaseComparison(
            a,
            b,
            compare_stats(a.call, b.call, call_threshold, confidence),
            compare_stats(a.device, b.device, thresholds.device, confidence)
            if a.device and b.device
            else None,
        )
        for a, b in pairs
    ]
    return sorted(cases, key=lambda case: (not case.is_slower, -case.result.ratio))


def _paired(
    base: list[Summary], head: list[Summary], *, base_has_direction: bool
) -> Iterator[tuple[Summary, Summary]]:
    """Between stored runs a changed direction is a correction. A gate's head cannot change one."""
    earlier = {summary.case: summary for summary in base}
    for after in head:
        if before := earlier.get(after.case):
            higher_is_better = (before if base_has_direction else after).higher_is_better
            before = before.in_unit(after.unit)
            pair = before.facing(higher_is_better), after.facing(higher_is_better)
            if pair[0].digest == pair[1].digest:
                yield pair


def may_be_slower(result: Comparison, threshold: float) -> bool:
    """Confirmed, or at least over the threshold."""
    return result.verdict == "slower" or result.ratio > 1 + threshold


def looks_slower(case: CaseComparison, thresholds: Thresholds, *, on_host: bool) -> bool:
    return any(
        may_be_slower(result, threshold_for(thresholds, metric, on_host=on_host))
        for metric, result in case.results.items()
    )


def looks_faster(case: CaseComparison, thresholds: Thresholds, *, on_host: bool) -> bool:
    threshold = threshold_for(thresholds, "device" if case.device else "call", on_host=on_host)
    return case.result.verdict == "faster" or case.result.ratio < 1 / (1 + threshold)


def is_slower(result: Comparison, threshold: float) -> bool | None:
    """None while a slowdown that matters is neither shown nor ruled out."""
    is_clear = result.verdict != "inconclusive" or result.interval[1] < 1 + threshold
    return result.verdict == "slower" if is_clear else None


def undecided(case: CaseComparison) -> CaseComparison:
    """For a change that something other than the code may have caused."""

    def soften(result: Comparison) -> Comparison:
        return result if result.verdict == "same" else replace(result, verdict="inconclusive")

    return replace(case, call=soften(case.call), device=case.device and soften(case.device))
