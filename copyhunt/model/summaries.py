"""A few numbers that stand for a call's results, so that two revisions' can be compared."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ResultSummary:
    label: str
    form: str  # its dtype and shape
    special: str  # a digest of where it is NaN or infinite
    sums: tuple[float, ...]  # of its elements, each sum with other fixed random signs
    size: float  # the root of the sum of their squares, which is the usual size of such a sum
    rounding: float  # how far a sum may move before that is far more than rounding


@dataclass(frozen=True)
class CaseSummary:
    case: str
    operator: str
    inputs: str  # a digest, since another NumPy may draw other values
    results: tuple[ResultSummary, ...]
