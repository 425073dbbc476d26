"""Which cases a job runs, and which of them each detector gets."""

import zlib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeVar

from copyhunt.config.file import BenchmarkCommand, Config, TestCommand
from copyhunt.config.suites import Suite, suite_named
from copyhunt.model.case import Case, OperatorCase
from copyhunt.model.globs import matches, may_match_within
from copyhunt.model.job import Job
from copyhunt.model.layout import is_huge
from copyhunt.runners.child.protocol import Library
from copyhunt.runners.operators.base import Operator
from copyhunt.runners.operators.parts import Family, may_refuse
from copyhunt.runners.workspace.operators import operators_of

# Past this, racecheck and its like take minutes for what a smaller case shows as well.
_MAX_BYTES_FOR_SLOW_TOOLS = 16 << 20
_MAX_BYTES_FOR_MANY_CALLS = 1 << 20
_MAX_BYTES_FOR_WARMING_UP = 64 << 20
_MAX_ARRAYS_FOR_MANY_CALLS = 512
_RARER_FOR_MANY_CALLS = 5
_ALWAYS_SAMPLED = ("call", "found", "plain", "project", "time")

_Command = TypeVar("_Command", TestCommand, BenchmarkCommand)


def selects_any_case(job: Job, config: Config, *, on_gpu: bool) -> bool:
    """A family's cases are known only once its subject has been started, so it may select any."""
    return any(
        isinstance(each, Family) or select_cases(job, config, each, on_gpu=on_gpu)
        for each in operators_of(job, config, on_gpu=on_gpu)
    )


def select_cases(job: Job, config: Config, operator: Operator[Any], *, on_gpu: bool) -> list[Case]:
    suite = suite_cases(operator, job.suite, job.seed, on_gpu=on_gpu)
    added = [c for c in (*config.project_cases, *job.found_cases) if operator.accepts(c)]
    return [case for case in (*suite, *added) if is_selected(case.name, job, config)]


def too_large_cases(
    job: Job, config: Config, operator: Operator[Any], *, on_gpu: bool
) -> list[Case]:
    cases = operator.too_large(job.suite, job.seed, on_gpu=on_gpu)
    return [case for case in cases if is_selected(case.name, job, config)]


def suite_cases(operator: Operator[Any], suite: str, seed: int, *, on_gpu: bool) -> list[Case]:
    cases = operator.cases(suite_named(suite).name, seed, on_gpu=on_gpu)
    return [case if _is_compared_between_runs(case) else replace(case, seed=seed) for case in cases]


def _is_compared_between_runs(case: Case) -> bool:
    return case.timed or _is_recorded(case)


def _is_recorded(case: Case) -> bool:
    return isinstance(case, OperatorCase) and bool(case.recorded)


def select_commands(job: Job, config: Config) -> tuple[list[TestCommand], list[BenchmarkCommand]]:
    return _may_match(config.tests, job, config), _may_match(config.benchmarks, job, config)


def is_selected(name: str, job: Job, config: Config) -> bool:
    return matches(name, job.options.cases or ("*",)) and not matches(name, config.subject.skip)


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
    return [case for case in cases if case.checked_call == "once" and not is_huge(case)]


def for_slow_tools(cases: list[Case], suite: Suite) -> list[Case]:
    small = [case for case in cases if case.bytes_moved <= _MAX_BYTES_FOR_SLOW_TOOLS]
    sample = _sample(small, suite.sample_every, (*_ALWAYS_SAMPLED, "layout"))
    return sample or _smallest_recorded(cases) or cases


def for_many_calls(cases: list[Case], suite: Suite, operator: Operator[Any]) -> list[Case]:
    """The checks of stream order and of leaks call the subject dozens of times on each."""
    suitable = [
        case
        for case in for_memory_checks(cases)
        if len(case.arrays) <= _MAX_ARRAYS_FOR_MANY_CALLS
        and not may_refuse(operator, case)  # a subject may also get these right only by luck
    ]
    small = [case for case in suitable if case.bytes_moved <= _MAX_BYTES_FOR_MANY_CALLS]
    sample = _sample(small, _RARER_FOR_MANY_CALLS * suite.sample_every, _ALWAYS_SAMPLED)
    return sample or _smallest_recorded(suitable)


def for_warming_up(cases: list[Case]) -> Case | None:
    """A process's first Triton launch is slow, and so is its first backward pass.

    The case is small, since a waiting process keeps what its library's pool has taken.
    """
    declared = [case for case in cases if isinstance(case, OperatorCase)]
    small = [case for case in declared if 0 < case.bytes_moved <= _MAX_BYTES_FOR_WARMING_UP]
    return min(small, key=lambda case: (not case.backward, case.bytes_moved), default=None)


def _sample(cases: list[Case], one_in: int, always: tuple[str, ...]) -> list[Case]:
    """By a hash of its name, so that a case is in the sample whatever other cases there are."""
    sample = [c for c in cases if c.family in always or zlib.crc32(c.name.encode()) % one_in == 0]
    return sample if any(not case.is_incidental for case in sample) else cases


def _smallest_recorded(cases: list[Case]) -> list[Case]:
    """The smallest call and backward pass. A recording repeats each call in dozens of layouts."""
    by_pass: dict[bool, Case] = {}
    for case in sorted(filter(_is_recorded, cases), key=lambda case: case.bytes_moved):
        by_pass.setdefault(isinstance(case, OperatorCase) and case.backward, case)
    return list(by_pass.values())


def _may_match(commands: Iterable[_Command], job: Job, config: Config) -> list[_Command]:
    return [
        each
        for each in commands
        if not matches(each.case, config.subject.skip)
        if is_selected(each.case, job, config)
        or any(may_match_within(each.case, glob) for glob in job.options.cases)
    ]
