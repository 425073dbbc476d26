"""Takes two revisions' rounds in turn until the verdicts are clear, or the budget ends."""

import random
import time
from collections.abc import Collection, Sequence

from copyhunt.analysis.timings import LOOKS, CaseComparison, compare_cases, summarize
from copyhunt.analysis.verdicts import compare_levels
from copyhunt.job import Against
from copyhunt.runners.checks import Progress
from copyhunt.runners.config import TimingConfig
from copyhunt.runners.rounds import TIMING, Rounds

# A wrong turn in a bisection is caught later, so it needs less certainty than a verdict.
_SPLIT_CONFIDENCE, _MAX_SPLIT_ROUNDS = 0.95, 14


def take_rounds(
    sides: Sequence[Rounds], count: int, progress: Progress, only: Collection[str] | None = None
) -> None:
    """In random order each time, so that neither drift nor a rhythm favours one side."""
    while (done := sides[0].taken) < count:
        progress(TIMING, done, count)
        for side in random.sample(sides, len(sides)):
            side.take_one(only)


def alternate(
    base: Rounds,
    head: Rounds,
    against: Against,
    config: TimingConfig,
    progress: Progress,
    *,
    at_least: int,
    on_host: bool,
) -> None:
    start, unclear = time.monotonic(), None
    most = min(config.max_rounds, _MAX_SPLIT_ROUNDS) if against.split else config.max_rounds
    first = max(at_least, LOOKS[0])
    for count in (first, *(look for look in LOOKS if first < look <= most)):
        take_rounds((base, head), count, progress, unclear)
        cases = compare_cases(
            summarize(base.timings()),
            summarize(head.timings()),
            config.thresholds,
            on_host=on_host,
            sequential=True,
        )
        unclear = {case.case for case in cases if not _is_clear(case, against)}
        if not unclear or time.monotonic() - start > config.seconds:
            return


def _is_clear(case: CaseComparison, against: Against) -> bool:
    if against.split is None or against.metric not in case.results:
        return all(result.verdict != "inconclusive" for result in case.results.values())
    levels = (side.levels[against.metric] for side in (case.base, case.head))
    low, high = compare_levels(next(levels), next(levels), 1, _SPLIT_CONFIDENCE).interval
    return not low <= against.split <= high
