"""Decides whether one set of timings is slower than another."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, inf, isfinite, log, log1p, sqrt
from statistics import fmean, median, variance
from typing import Literal

Verdict = Literal["same", "slower", "faster", "inconclusive"]

CONFIDENCE = 0.999


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    ratio: float  # head over base
    interval: tuple[float, float]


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
    before, after = _log_medians(base, "base"), _log_medians(head, "head")
    change = fmean(after) - fmean(before)
    margin = _margin(before, after, confidence)
    low, high, limit = change - margin, change + margin, log1p(threshold)

    verdict: Verdict = "inconclusive"
    if abs(change) > max(margin, limit / 2):
        verdict = "slower" if change > 0 else "faster"
    elif -limit < low and high < limit:
        verdict = "same"
    return Comparison(verdict, exp(change), (exp(low), exp(high) if high < 700 else inf))


def _log_medians(rounds: Sequence[Sequence[float]], side: str) -> list[float]:
    if len(rounds) == 0 or any(len(samples) == 0 for samples in rounds):
        raise ValueError(f"{side} needs at least one round, and each round at least one time")
    if not all(isfinite(time) and time > 0 for samples in rounds for time in samples):
        raise ValueError(f"{side} has a time that is not a positive number")
    return [log(median(samples)) for samples in rounds]


def _margin(a: list[float], b: list[float], confidence: float) -> float:
    """Half the width of Welch's interval for the difference of the means."""
    from scipy.special import stdtrit  # slow to import, and runners never get here

    if min(len(a), len(b)) < 2:
        return inf
    error_a, error_b = variance(a) / len(a), variance(b) / len(b)
    if error_a + error_b == 0:
        return 0.0
    freedom = (error_a + error_b) ** 2 / (error_a**2 / (len(a) - 1) + error_b**2 / (len(b) - 1))
    return float(stdtrit(freedom, (1 + confidence) / 2)) * sqrt(error_a + error_b)
