"""Pure functions that compare results."""

from copyhunt.analysis.steps import change_points
from copyhunt.analysis.timing_verdicts import Comparison, compare

__all__ = ["Comparison", "change_points", "compare"]
