"""Which cases a job runs, and which of them each detector gets."""

import re
from collections import Counter
from fnmatch import fnmatchcase

from copyhunt.case import Case
from copyhunt.job import Job
from copyhunt.runners.config import BenchmarkCommand, Config, TestCommand
from copyhunt.runners.protocol import Library
from copyhunt.runners.reference.periodic import is_huge
from copyhunt.runners.suites import Suite, suite_named

# Past this, racecheck and its like take minutes for what a smaller case shows as well.
_MAX_BYTES_FOR_SLOW_TOOLS = 16 << 20
_ALWAYS_SAMPLED = ("found", "project", "layout", "time")


def select_cases(job: Job, config: Config, *, on_gpu: bool) -> list[Case]:
    if not config.subject.entry:
        return []
    suite = suite_named(job.suite).cases(job.seed, on_gpu=on_gpu)
    cases = [*suite, *config.project_cases, *job.found_cases]
    return [case for case in cases if is_selected(case.name, job, config)]


def select_commands(job: Job, config: Config) -> tuple[list[TestCommand], list[BenchmarkCommand]]:
    """A benchmark's cases are known only once it has run, so it runs if a glob could match one."""
    starts = [
        re.split(r"[*?\[]", glob)[0] for glob in job.options.cases if re.search(r"[*?\[]", glob)
    ]
    return [test for test in config.tests if is_selected(test.case, job, config)], [
        each
        for each in config.benchmarks
        if is_selected(each.case, job, config)
        or any(glob.startswith(f"{each.case}/") for glob in job.options.cases)
        or any(f"{each.case}/".startswith(start) for start in starts)
    ]


def is_selected(name: str, job: Job, config: Config) -> bool:
    return _matches(name, job.options.cases or ("*",)) and not _matches(name, config.subject.skip)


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


def _matches(name: str, globs: tuple[str, ...]) -> bool:
    """A benchmark's name stands for all of its cases."""
    benchmark = "/".join(name.split("/")[:2]) if name.startswith("bench/") else name
    return any(glob in (name, benchmark) or fnmatchcase(name, glob) for glob in globs)
