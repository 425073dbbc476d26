"""Which cases a job runs, and which of them each detector gets."""

from collections import Counter
from fnmatch import fnmatchcase

from copyhunt.case import Case
from copyhunt.job import Job
from copyhunt.runners.config import Config
from copyhunt.runners.protocol import Library
from copyhunt.runners.reference.periodic import is_huge
from copyhunt.runners.suites import Suite, suite_named

# Past this, racecheck and its like take minutes for what a smaller case shows as well.
_MAX_BYTES_FOR_SLOW_TOOLS = 16 << 20
_ALWAYS_SAMPLED = ("found", "project", "layout", "time")


def select_cases(job: Job, config: Config, *, on_gpu: bool) -> list[Case]:
    suite = suite_named(job.suite).cases(job.seed, on_gpu=on_gpu)
    cases = [*suite, *config.project_cases, *job.found_cases]
    return [
        case
        for case in cases
        if _matches(case, job.options.cases or ("*",)) and not _matches(case, config.subject.skip)
    ]


def inexpressible(case: Case, library: Library, *, on_gpu: bool) -> str | None:
    """Why the case cannot be put to a subject of this library, if that is so."""
    if case.call == "graph" and not on_gpu:
        return "there are no CUDA graphs on the host"
    if library != "torch" and any(array.conjugate or array.negative for array in case.arrays):
        return "only PyTorch has conjugate and negative views"
    if library == "torch" and any(min(array.strides or (0,)) < 0 for array in case.arrays):
        return "PyTorch has no negative strides"
    return None


def for_memory_checks(cases: list[Case]) -> list[Case]:
    """Huge cases are filled on the device, and a graph needs the memory pool: both stay out."""
    return [case for case in cases if case.call == "once" and not is_huge(case)]


def for_slow_tools(cases: list[Case], suite: Suite) -> list[Case]:
    seen: Counter[str] = Counter()
    sample = []
    for case in cases:
        is_turn = case.family in _ALWAYS_SAMPLED or seen[case.family] % suite.sample_every == 0
        seen[case.family] += 1
        if is_turn and case.bytes_moved <= _MAX_BYTES_FOR_SLOW_TOOLS:
            sample.append(case)
    return sample or cases


def _matches(case: Case, globs: tuple[str, ...]) -> bool:
    return any(case.name == glob or fnmatchcase(case.name, glob) for glob in globs)
