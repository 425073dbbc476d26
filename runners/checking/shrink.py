"""Shrinks a failing case until no simpler one fails in the same way."""

import time
from collections.abc import Callable

from copyhunt.model.case import Case, untimed
from copyhunt.model.layout import is_huge
from copyhunt.model.report import Fault
from copyhunt.runners.checking.detectors.base import Detector
from copyhunt.runners.checking.run_check import Observation
from copyhunt.support.errors import InputError

IsSameFault = Callable[[Fault], bool]

_SMALL_BYTES = 64 << 20


class Shrinker:
    """Remembers what it tried: the many cases of one fault soon arrive at the same few."""

    def __init__(self) -> None:
        self._faults: dict[tuple[Detector, Case], tuple[Fault, ...]] = {}

    def reproduce(self, seen: Observation, case: Case, is_same: IsSameFault) -> Observation | None:
        case = _nameless(case)
        key = (seen.detector, case)
        if key not in self._faults:
            is_possible = _can_try(case, instead_of=seen)
            self._faults[key] = seen.detector.try_case(case).faults if is_possible else ()
        fault = next(filter(is_same, self._faults[key]), None)
        return Observation(seen.detector, case, fault) if fault else None

    def shrink(
        self, seen: Observation, is_same: IsSameFault, deadline: float, *, vary_dtypes: bool
    ) -> tuple[Observation, bool]:
        """The smallest that was found, and whether the search came to its end in time."""
        operator = seen.detector.operator
        of_values = self._with_values_alone(seen, is_same)
        if of_values:
            seen = self._with_one_value(of_values, is_same)
        visited = {_nameless(seen.case)}
        while True:
            for case in operator.simpler_cases(seen.case, seen.fault, vary_dtypes=vary_dtypes):
                if time.monotonic() > deadline:
                    return seen, False
                is_new = _nameless(case) not in visited
                simpler = self.reproduce(seen, case, is_same) if is_new else None
                # A fault of layout or size must not turn into one of values along the way.
                if simpler and (of_values or not self._with_values_alone(simpler, is_same)):
                    seen = simpler
                    visited.add(simpler.case)
                    break
            else:
                return seen, True

    def _with_values_alone(self, seen: Observation, is_same: IsSameFault) -> Observation | None:
        case = seen.detector.operator.values_alone(seen.case, seen.fault)
        return self.reproduce(seen, case, is_same) if case else None

    def _with_one_value(self, seen: Observation, is_same: IsSameFault) -> Observation:
        for case in seen.detector.operator.single_values(seen.case, seen.fault):
            if single := self.reproduce(seen, case, is_same):
                return single
        return seen


def _nameless(case: Case) -> Case:
    return untimed(case, "shrunk")


def _can_try(case: Case, instead_of: Observation) -> bool:
    """Near a huge case, only other huge ones and small ones are quick enough to try."""
    try:
        instead_of.detector.operator.check_size(case)
    except InputError:
        return False
    return not is_huge(instead_of.case) or is_huge(case) or case.bytes_moved < _SMALL_BYTES
