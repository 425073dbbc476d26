"""Places ratios and their intervals on one logarithmic line, for the rows of a table."""

from dataclasses import dataclass
from math import log

from copyhunt.analysis import Comparison

_REACHES = (1.02, 1.05, 1.1, 1.25, 1.5, 2, 5, 10, 30, 100)


@dataclass(frozen=True)
class RatioScale:
    reach: float  # the ratio at the right edge

    @classmethod
    def fitting(cls, results: list[Comparison]) -> "RatioScale":
        """Wide enough for every ratio, and for the intervals of half of them."""

        def distance(ratio: float) -> float:
            return max(ratio, 1 / ratio) if ratio else _REACHES[-1]

        ends = sorted(max(map(distance, result.interval)) for result in results)
        typical = [min(ends[len(ends) // 2], 2)] if ends else []
        needed = max([*(distance(result.ratio) for result in results), *typical], default=1)
        return cls(next((reach for reach in _REACHES if reach >= needed), _REACHES[-1]))

    def percent(self, ratio: float) -> float:
        """From the left edge. What lies beyond an edge is drawn at it."""
        within = min(max(ratio, 1 / self.reach), self.reach)
        return round(50 + 47 * log(within) / log(self.reach), 1)
