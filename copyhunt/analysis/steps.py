"""Finds the steps in the logarithms of a series of times.

1. Kernel change-point detection proposes steps. Its RBF kernel is scaled to the noise between
   neighbouring points, and its penalty for a step grows if that noise is autocorrelated.
2. A proposal is kept if it passes a Wilcoxon rank-sum test, corrected for autocorrelation, and is
   large enough both overall and between the points on either side.
3. Each possible position gets a likelihood from the series' own noise, and the step moves to the
   likeliest. It is kept only if it probably lies near there, which gradual drift does not.

SciPy and ruptures are imported late: they are slow to load, and runners never get here.
"""

from collections.abc import Sequence
from math import sqrt

import numpy as np
from numpy.typing import NDArray

Series = NDArray[np.float64]

_SHORTEST_LEVEL = 3
_PENALTY = 2.5
_SMALLEST_STEP = 0.007
_RANK_Z = 3.5
_OBVIOUS = 10  # times the noise. A short series has too few ranks to reach _RANK_Z.
_SUDDEN = 30  # points on each side, which must show the step too
_NEARBY = 5
_CERTAINTY = 0.85  # that a step is nearby. Drift fails this: it has no one place.


def change_points(values: Sequence[float]) -> list[int]:
    """The index of the first value after each step, up or down."""
    series = np.asarray(values, dtype=float)
    if series.ndim != 1 or not np.all(np.isfinite(series) & (series > 0)):
        raise ValueError("values must be a list of positive numbers")
    if len(series) < 2 * _SHORTEST_LEVEL:
        return []
    series = np.log(series / np.median(series))
    noise = max(float(np.median(np.abs(np.diff(series)))), _SMALLEST_STEP / 20)

    edges = [0, *_proposals(series, noise), len(series)]
    _drop_weak(series, edges, noise)
    while len(edges) > 2:
        certainties = []
        for k in range(1, len(edges) - 1):
            start, end = edges[k - 1], edges[k + 1]
            offset, certainty = _locate(series[start:end], edges[k] - start)
            edges[k] = start + offset
            certainties.append(certainty)
        count = len(edges)
        if min(certainties) < _CERTAINTY:
            del edges[1 + int(np.argmin(certainties))]
        _drop_weak(series, edges, noise)
        if len(edges) == count:
            break
    return edges[1:-1]


def possible_steps(length: int) -> range:
    """The indices that `change_points` can give for so many values."""
    return range(_SHORTEST_LEVEL, length - _SHORTEST_LEVEL + 1)


def _proposals(series: Series, noise: float) -> list[int]:
    from ruptures import KernelCPD

    search = KernelCPD("rbf", min_size=_SHORTEST_LEVEL, params={"gamma": 0.3 / noise**2})
    # Where noise wanders, values two apart differ more than neighbours do. A step hardly counts.
    near, far = (
        np.mean(np.minimum(np.abs(series[lag:] - series[:-lag]), 4 * noise) ** 2) for lag in (1, 2)
    )
    memory = (
        _beyond_chance(far / near - 1, len(series)) if near > noise**2 and len(series) > 30 else 0
    )
    penalty = _PENALTY * (1 + memory) / (1 - memory)
    return [int(index) for index in search.fit(series).predict(pen=penalty)[:-1]]


def _drop_weak(series: Series, edges: list[int], noise: float) -> None:
    """One at a time, since each removal gives its neighbours more points to be judged by."""

    def strength(k: int) -> float:
        return _strength(series[edges[k - 1] : edges[k]], series[edges[k] : edges[k + 1]], noise)

    strengths = [np.inf, *map(strength, range(1, len(edges) - 1)), np.inf]
    while min(strengths) < 1:
        weakest = int(np.argmin(strengths))
        del edges[weakest], strengths[weakest]
        for k in (weakest - 1, weakest):
            if 0 < k < len(edges) - 1:
                strengths[k] = strength(k)


def _strength(before: Series, after: Series, noise: float) -> float:
    """At least 1 for a step that passes."""
    from scipy.stats import rankdata

    shift = _shift(before, after)
    gap = max(after.min() - before.max(), before.min() - after.max())
    ranks, size = rankdata(np.r_[before, after]), len(before)
    error = ranks.std() * sqrt(1 / size + 1 / len(after))
    z = abs(ranks[size:].mean() - ranks[:size].mean()) / error if error else 0
    memory = _autocorrelation(np.r_[before, after - shift])
    z *= sqrt((1 - memory) / (1 + memory))
    evidence = max(z / _RANK_Z, gap / noise / _OBVIOUS)
    sudden = _shift(before[-_SUDDEN:], after[:_SUDDEN]) * np.sign(shift)
    return float(min(evidence, abs(shift) / _SMALLEST_STEP, sudden / _SMALLEST_STEP))


def _locate(series: Series, guess: int) -> tuple[int, float]:
    """The likeliest place of a step under the series' own noise, and the chance that it is near."""
    size = len(series)
    for _ in range(2):  # the second pass has the noise without the first guess's error
        shift = _shift(series[:guess], series[guess:])
        residuals = series - shift * (np.arange(size) >= guess)
        level = np.median(residuals)
        memory, reach = _autocorrelation(residuals), 2.5 * _spread(residuals)
        # What each point's predecessor does not explain, if the point is before or after the step.
        previous = np.r_[0, series[:-1] - level]
        early = series - level - memory * np.clip(previous, -reach, reach)
        late = series - level - shift - memory * np.clip(previous - shift, -reach, reach)
        noise = np.r_[early[:guess], late[guess:]]
        if_early, if_first, if_late = _log_density(noise, np.array([early, early - shift, late]))

        fit = if_early.cumsum() - if_early + if_first + if_late.sum() - if_late.cumsum()
        fit[:_SHORTEST_LEVEL] = fit[size - _SHORTEST_LEVEL + 1 :] = -np.inf
        chance = np.exp(fit - fit.max())
        chance /= chance.sum()
        nearby = np.convolve(chance, np.ones(2 * _NEARBY + 1))[_NEARBY:-_NEARBY]
        guess = int(np.argmax(np.where(np.isfinite(fit), nearby + chance / 20, 0)))
    return guess, float(nearby[guess])


def _log_density(sample: Series, points: Series) -> Series:
    """A kernel estimate, with a floor so that no outlier decides anything."""
    centres = np.quantile(sample, np.linspace(0, 1, min(len(sample), 200)))
    distances = (points[..., None] - centres) / (0.45 * _spread(sample))
    density = np.exp(-(distances**2) / 2).mean(axis=-1)
    logarithm: Series = np.log(density + 0.02 * density.max())
    return logarithm


def _shift(before: Series, after: Series) -> float:
    """The Hodges-Lehmann estimate, from quantiles."""
    shares = np.linspace(0.02, 0.98, 25)
    differences = np.subtract.outer(np.quantile(after, shares), np.quantile(before, shares))
    return float(np.median(differences))


def _spread(sample: Series) -> float:
    return max(1.48 * float(np.median(np.abs(sample - np.median(sample)))), _SMALLEST_STEP / 20)


def _autocorrelation(residuals: Series) -> float:
    from scipy.stats import rankdata

    ranks = rankdata(residuals) - (len(residuals) + 1) / 2
    return _beyond_chance(float(ranks[1:] @ ranks[:-1] / (ranks @ ranks or 1)), len(ranks))


def _beyond_chance(correlation: float, size: int) -> float:
    return min(float(correlation), 0.8) if correlation > 2 / sqrt(size) else 0
