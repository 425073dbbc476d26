"""Shares the values check of one operator among several processes.

Cases are dealt out by their position, and each lane has its own limits, so unchanged code gives the
same result however the lanes' speeds differ. Faults are then shrunk in the first lane's process.
"""

import threading
from collections.abc import Sequence
from dataclasses import replace

from copyhunt.model.case import Case
from copyhunt.model.layout import is_huge
from copyhunt.runners.checking.detectors.base import Detector
from copyhunt.runners.checking.run_check import CheckResult, concluded, try_cases
from copyhunt.runners.progress import Progress
from copyhunt.support.threads import side_by_side

_LEAST_CASES_A_LANE = 40  # fewer take less time than a lane's first call


def lanes_for(cases: Sequence[Case], most: int) -> int:
    if any(map(is_huge, cases)):  # those need all of the GPU's memory
        return 1
    return max(1, min(most, len(cases) // _LEAST_CASES_A_LANE))


def run_in_lanes(
    detectors: Sequence[Detector],
    cases: Sequence[Case],
    progress: Progress,
    cancelled: threading.Event,
    *,
    seconds: float,
    patience: int,
) -> CheckResult:
    first, lanes = detectors[0], range(len(detectors))
    done_by_lane = [0 for _ in lanes]

    def run_lane(lane: int) -> CheckResult:
        def count(stage: str, done: int, _: int) -> None:
            done_by_lane[lane] = done
            progress(stage, sum(done_by_lane), len(cases))

        return try_cases(detectors[lane], cases[lane :: len(lanes)], count, seconds, patience)

    result = CheckResult(first.name, len(cases))
    for part in side_by_side(run_lane, lanes, len(lanes), cancelled):
        result.observations += [replace(seen, detector=first) for seen in part.observations]
        result.ran |= part.ran
        result.overran |= part.overran
        result.unsupported |= part.unsupported
        result.skipped |= part.skipped
        result.unjudged |= part.unjudged
        result.summaries += part.summaries
        result.stop(part.unfinished, blocked=part.blocked)
        result.seconds = max(result.seconds, part.seconds)
    for other in detectors[1:]:
        first.history += other.history
    return concluded(result, first, progress)
