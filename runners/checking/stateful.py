"""Pins down a fault that depends on what its process did before, so that its repro fails too.

Checks and shrinking use one process for many cases, since that is quick. A cache with a poor key
then fails a case only after another, and a tuning step only the first time that it meets a size.
Such a fault is recognised when its smallest case does not fail both in that process and in a fresh
one. From then on every trial gets a fresh process.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, takewhile

from copyhunt.model.case import Case, OperatorCase, untimed
from copyhunt.model.layout import is_huge
from copyhunt.runners.checking.run_check import Observation
from copyhunt.runners.checking.shrink import Budget, IsSameFault, Shrinker
from copyhunt.runners.child.timer import MOST_CALLS

_MOST_EARLIER_CASES = 8
_FIRST_CALL = "; only the first such call of a process is wrong"


def fails_alone(seen: Observation, is_same: IsSameFault) -> bool:
    seen.detector.process.rest()
    return fails_again(seen, is_same)


def fails_again(seen: Observation, is_same: IsSameFault) -> bool:
    return any(map(is_same, seen.detector.try_case(untimed(seen.case, "again")).faults))


def pinned_down(seen: Observation, is_same: IsSameFault, budget: Budget) -> Observation | None:
    """The smallest case that fails in a fresh process. None if no such case was found."""
    if is_huge(seen.case) or not budget.trials:
        return None
    shrinker = Shrinker(budget, in_fresh_processes=True)
    tries = (shrinker.reproduce(seen, case, is_same) for case in _candidates(seen))
    if (found := next(filter(None, tries), None)) is None:
        return None
    smallest, _ = shrinker.shrink(found, is_same, vary_dtypes=True)
    case = smallest.case
    is_alone = not (case.earlier_calls or (isinstance(case, OperatorCase) and case.after))
    if is_alone and _fails_only_at_first(smallest, is_same):
        fault = replace(smallest.fault, message=smallest.fault.message + _FIRST_CALL)
        return replace(smallest, fault=fault)
    return smallest


def _fails_only_at_first(seen: Observation, is_same: IsSameFault) -> bool:
    """Several times over, since a race can look so by chance."""
    if seen.fault.kind != "wrong_value":  # others may end the process
        return False
    return all(fails_alone(seen, is_same) and not fails_again(seen, is_same) for _ in range(3))


def _candidates(seen: Observation) -> Iterator[Case]:
    case = seen.case
    yield case
    yield replace(case, earlier_calls=1)
    if isinstance(case, OperatorCase):
        for earlier in islice(_likeliest_first(case, seen.detector.history), _MOST_EARLIER_CASES):
            yield case.following(earlier)
    yield replace(case, earlier_calls=MOST_CALLS)


def _likeliest_first(case: OperatorCase, history: list[Case]) -> Iterator[OperatorCase]:
    """A cache keeps its first entry, and other state is mostly that of the latest call."""
    before = takewhile(lambda each: each.name != case.name, history)
    earlier = [
        each
        for each in before
        if isinstance(each, OperatorCase) and each.operator == case.operator and not is_huge(each)
    ]

    def differences(other: OperatorCase) -> int:
        pairs = zip(case.arrays, other.arrays, strict=False)
        return sum((a.shape != b.shape) + (a.dtype != b.dtype) for a, b in pairs)

    alike = sorted(earlier, key=differences)
    earlier.reverse()
    latest_alike = sorted(earlier, key=differences)
    yield from dict.fromkeys([*alike[:1], *latest_alike[:2], *earlier[:1], *earlier[-1:], *alike])
