"""Takes two revisions' rounds in turn until more would not help, or the budget ends."""

import random
import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from copyhunt.analysis.stopping import cases_worth_more_rounds
from copyhunt.analysis.timings import LOOKS, summarize
from copyhunt.config.file import TimingConfig
from copyhunt.model.job import Against
from copyhunt.model.report import TIMING
from copyhunt.runners.machine.gpu_watch import GpuWatch
from copyhunt.runners.progress import Progress
from copyhunt.runners.testable import Sampler
from copyhunt.runners.timing.rounds import Rounds
from copyhunt.runners.timing.subject_sampler import SubjectSampler

_Group = list[tuple[Rounds, Sampler]]

_MAX_SPLIT_ROUNDS = 14


def take_rounds(
    sides: Sequence[Rounds], count: int, progress: Progress, only: Collection[str] | None = None
) -> None:
    """In random order each time, so that neither drift nor a rhythm favours one side."""
    groups = _by_operator(sides, only)
    for group in groups:
        _take_turns(group, range(sides[0].taken, count), progress, only)
        for _, sampler in group:
            if len(groups) > 1 and isinstance(sampler, SubjectSampler):
                sampler.pool.stop()  # or every operator's processes would be kept at once
    for side in sides:
        side.taken = max(side.taken, count)


def _by_operator(sides: Sequence[Rounds], only: Collection[str] | None) -> list[_Group]:
    """Each operator's sides, and then those of all the benchmark commands."""
    groups: dict[str | None, _Group] = {}
    for side in sides:
        for sampler in side.samplers:
            if not isinstance(sampler, SubjectSampler):
                groups.setdefault(None, []).append((side, sampler))
            elif sampler.has_any(only):
                groups.setdefault(sampler.name, []).append((side, sampler))
    return list(groups.values())


def _take_turns(
    group: _Group, rounds: range, progress: Progress, only: Collection[str] | None
) -> None:
    turns = [(done, *each) for done in rounds for each in random.sample(group, len(group))]
    samplers = [sampler for _, _, sampler in turns]
    # A benchmark command may need the whole GPU, so no process waits beside one.
    at_once = min(
        (each.loads_at_once if isinstance(each, SubjectSampler) else 1 for each in samplers),
        default=1,
    )
    for first in range(0, len(turns), at_once):
        batch = slice(first, first + at_once)
        progress(TIMING, turns[first][0], rounds.stop)
        with _loaded_side_by_side(samplers[batch] if at_once > 1 else [], group[0][0].watch):
            for _, side, sampler in turns[batch]:
                side.take_one(sampler, only)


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
        sides = summarize(base.timings()), summarize(head.timings())
        unclear = cases_worth_more_rounds(*sides, against, config.thresholds, on_host=on_host)
        if not unclear or time.monotonic() - start > config.seconds:
            return
