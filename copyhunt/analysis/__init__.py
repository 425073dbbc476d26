"""Pure functions that compare results."""

from copyhunt.analysis.verdicts import Comparison, compare

__all__ = ["Comparison", "compare"]
