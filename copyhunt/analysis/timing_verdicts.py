"""Decides whether one set of timings is slower than another."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import dist, exp, fsum, inf, isfinite, log, log1p, sqrt
from statistics import median
from typing import Literal

TimingVerdict = Literal["same", "slower", "faster", "inconclusive"]

CONFIDENCE = 0.999

_NEXT_TO_NOTHING = 1e-12  # stands in for a count of 0, which has no logarithm
_MAX_POWER = 700  # exp overflows a little above this


@dataclass(frozen=True)
class Comparison:
    verdict: TimingVerdict
    ratio: float  # head over base
    interval: tuple[float, float]


@dataclass(slots=True, unsafe_hash=True)  # made by the thousand, and frozen is three times slower
class RoundStats:
    """The statistics of a timing's rounds, which are all that a verdict needs of them."""

    rounds: int
    mean: float  # of the logarithms of their medians
    variance: float
    typical: float  # the median of their medians

    @classmethod
    def of(cls, rounds: Sequence[Sequence[float]]) -> "RoundStats":
        return cls.of_medians(list(map(median, rounds)))

    @classmethod
    def of_medians(cls, medians: Sequence[float]) -> "RoundStats":
        logarithms = [log(each or _NEXT_TO_NOTHING) for each in medians]
        mean = fsum(logarithms) / len(medians)
        variance = dist(logarithms, [mean] * len(medians)) ** 2 / max(1, len(medians) - 1)
        return cls(len(medians), mean, variance, median(medians))

    def scaled(self, factor: float, *, is_rate: bool) -> "RoundStats":
        """With each value `factor` times as large. A rate's mean is turned over."""
        shift = log(factor) if self.typical else 0
        mean = self.mean - shift if is_rate else self.mean + shift
        return RoundStats(self.rounds, mean, self.variance, self.typical * factor)

    def turned_over(self) -> "RoundStats":
        """With the opposite direction."""
        return RoundStats(self.rounds, -self.mean, self.variance, self.typical)


def compare(
    base: Sequence[Sequence[float]],
    head: Sequence[Sequence[float]],
    *,
    threshold: float = 0.01,
    confidence: float = CONFIDENCE,
) -> Comparison:
    """Compares two lists of rounds, each a list of times from one process.

    Samples of one process share its luck, so each round counts once, as its median.
    `same` means that a change of more than `threshold` is ruled out.
    """
    if not 0 < confidence < 1 or not threshold > 0:
        raise ValueError("confidence must lie between 0 and 1, and threshold must be positive")
    for side, rounds in (("base", base), ("head", head)):
        if len(rounds) == 0 or any(len(samples) == 0 for samples in rounds):
            raise ValueError(f"{side} needs at least one round, and each round at least one time")
        if not all(isfinite(time) and time > 0 for samples in rounds for time in samples):
            raise ValueError(f"{side} has a time that is not a positive number")
    return compare_stats(RoundStats.of(base), RoundStats.of(head), threshold, confidence)


def compare_stats(
    base: RoundStats, head: RoundStats, threshold: float, confidence: float
) -> Comparison:
    change, margin = head.mean - base.mean, _margin(base, head, confidence)
    low, high, tolerance = change - margin, change + margin, log1p(threshold)

    verdict: TimingVerdict = "inconclusive"
    if abs(change) > max(margin, least_change(threshold)):
        verdict = "slower" if change > 0 else "faster"
    elif -tolerance < low and high < tolerance:
        verdict = "same"
    return Comparison(verdict, _exp(change), (_exp(low), exp(high) if high < _MAX_POWER else inf))


def least_change(threshold: float) -> float:
    """Means that are closer than this are never called slower or faster."""
    return log1p(threshold) / 2


def _exp(power: float) -> float:
    return exp(min(power, _MAX_POWER))


def _margin(a: RoundStats, b: RoundStats, confidence: float) -> float:
    """Half the width of Welch's interval for the difference of the means."""
    if min(a.rounds, b.rounds) < 2:
        return inf
    error_a, error_b = a.variance / a.rounds, b.variance / b.rounds
    if error_a + error_b < 1e-30:
        return 0.0
    freedom = (error_a + error_b) ** 2 / (error_a**2 / (a.rounds - 1) + error_b**2 / (b.rounds - 1))
    return _quantile(round(freedom, 1), confidence) * sqrt(error_a + error_b)


@lru_cache(maxsize=4096)
def _quantile(freedom: float, confidence: float) -> float:
    from scipy.special import stdtrit  # slow to import, and most jobs never get here

    return float(stdtrit(freedom, (1 + confidence) / 2))
