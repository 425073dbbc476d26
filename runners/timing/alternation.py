"""Takes two revisions' rounds in turn until the verdicts are clear, or the budget ends."""

import random
import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from copyhunt.analysis.timing_verdicts import compare_stats
from copyhunt.analysis.timings import (
    LOOKS,
    CaseComparison,
    compare_cases,
    is_slower,
    summarize,
    threshold_for,
)
from copyhunt.config.file import TimingConfig
from copyhunt.model.job import Against
from copyhunt.model.report import TIMING, Metric, Thresholds
from copyhunt.runners.machine.gpu_watch import GpuWatch
from copyhunt.runners.progress import Progress
from copyhunt.runners.testable import Sampler
from copyhunt.runners.timing.rounds import Rounds
from copyhunt.runners.timing.subject_sampler import SubjectSampler

# A wrong turn in a bisection is caught later, so it needs less certainty than a verdict.
_SPLIT_CONFIDENCE, _MAX_SPLIT_ROUNDS = 0.95, 14


def take_rounds(
    sides: Sequence[Rounds], count: int, progress: Progress, only: Collection[str] | None = None
) -> None:
    """In random order each time, so that neither drift nor a rhythm favours one side."""
    turns = [
        (done, side, sampler)
        for done in range(sides[0].taken, count)
        for side in random.sample(sides, len(sides))
        for sampler in side.samplers
    ]
    samplers = [sampler for _, _, sampler in turns]
    # A benchmark command may need the whole GPU, so no process waits beside one.
    at_once = min(
        (each.loads_at_once if isinstance(each, SubjectSampler) else 1 for each in samplers),
        default=1,
    )
    for first in range(0, len(turns), at_once):
        batch = slice(first, first + at_once)
        progress(TIMING, turns[first][0], count)
        with _loaded_side_by_side(samplers[batch] if at_once > 1 else [], sides[0].watch):
            for _, side, sampler in turns[batch]:
                side.take_one(sampler, only)
    for side in sides:
        side.taken = max(side.taken, count)


@contextmanager
def _loaded_side_by_side(samplers: Sequence[Sampler], watch: GpuWatch) -> Iterator[None]:
    """The block starts once all of their processes are idle, so that none disturbs a round."""
    with ExitStack() as started:
        with watch.starting_ours():
            subjects = [each for each in samplers if isinstance(each, SubjectSampler)]
            waits = [started.enter_context(each.loading_ahead()) for each in subjects]
            with ThreadPoolExecutor() as pool:
                for waiting in [pool.submit(wait) for wait in waits]:
                    waiting.result()
        yield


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
        unclear = {
            case.case for case in cases if not _is_clear(case, against, config.thresholds, on_host)
        }
        if not unclear or time.monotonic() - start > config.seconds:
            return


def _is_clear(
    case: CaseComparison, against: Against, thresholds: Thresholds, on_host: bool
) -> bool:
    def is_clear_in(metric: Metric) -> bool:
        result = case.results[metric]
        if against.split:
            base, head = case.base.stats[metric], case.head.stats[metric]
            low, high = compare_stats(base, head, 1, _SPLIT_CONFIDENCE).interval
            return not low <= against.split <= high
        if against.metrics:
            return is_slower(result, threshold_for(thresholds, metric, on_host=on_host)) is not None
        return result.verdict != "inconclusive"

    return all(is_clear_in(m) for m in case.results if m in (against.metrics or case.results))
