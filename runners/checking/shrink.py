"""Shrinks a failing case until no simpler one fails in the same way.

The search is greedy. The operator proposes simpler cases, boldest first, and the first that still
fails replaces the case. No case is visited twice, so it ends. A wrong value's fingerprint comes
from its smallest case, so the budget counts trials: unchanged code then stops at the same case
however busy the machine is. Time is only a backstop.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass

from copyhunt.model.case import Case, untimed
from copyhunt.model.layout import is_huge
from copyhunt.model.report import Fault
from copyhunt.runners.checking.detectors.base import Detector
from copyhunt.runners.checking.run_check import Observation
from copyhunt.runners.operators.parts import WithValueShrinking, check_fits
from copyhunt.support.errors import InputError

IsSameFault = Callable[[Fault], bool]

_SMALL_BYTES = 64 << 20
# A trial counts once more for each of these, and many times if it costs a new process.
_BYTES_A_TRIAL, _ARRAYS_A_TRIAL = 256 << 10, 20
_TRIALS_A_RESTART, _TRIALS_A_FORK = 50, 20


@dataclass(frozen=True)
class Budget:
    trials: float
    seconds: float

    def times(self, factor: float) -> "Budget":
        return Budget(self.trials * factor, self.seconds * factor)


_NOTHING = Budget(0, 0)


class Shrinker:
    """Remembers what it tried: the many cases of one fault soon arrive at the same few."""

    def __init__(self, budget: Budget, *, in_fresh_processes: bool = False) -> None:
        self._in_fresh_processes = in_fresh_processes
        self._budget, self._trials, self._start = budget, 0, time.monotonic()
        self._faults: dict[tuple[Detector, Case], tuple[Fault, ...]] = {}

    @property
    def left(self) -> Budget:
        seconds = time.monotonic() - self._start
        return Budget(self._budget.trials - self._trials, self._budget.seconds - seconds)

    def has_budget(self, reserve: Budget = _NOTHING) -> bool:
        left = self.left
        return left.trials > reserve.trials and left.seconds > reserve.seconds

    def reproduce(self, seen: Observation, case: Case, is_same: IsSameFault) -> Observation | None:
        case = _nameless(case)
        key = (seen.detector, case)
        if key not in self._faults:
            is_possible = _can_try(case, instead_of=seen)
            self._faults[key] = self._try(seen.detector, case) if is_possible else ()
        fault = next(filter(is_same, self._faults[key]), None)
        return Observation(seen.detector, case, fault) if fault else None

    def shrink(
        self,
        seen: Observation,
        is_same: IsSameFault,
        *,
        vary_dtypes: bool,
        reserve: Budget = _NOTHING,
        is_worth_trying: Callable[[Case, Case], bool] = lambda case, instead_of: True,
    ) -> tuple[Observation, bool]:
        """The smallest that was found, and whether the search ended with `reserve` unspent."""
        operator = seen.detector.operator
        of_values = self._with_values_alone(seen, is_same)
        if of_values:
            seen = self._with_one_value(of_values, is_same)
        visited = {_nameless(seen.case)}
        while True:
            for case in operator.simpler_cases(seen.case, seen.fault, vary_dtypes=vary_dtypes):
                if not self.has_budget(reserve):
                    return seen, False
                is_new = _nameless(case) not in visited and is_worth_trying(case, seen.case)
                simpler = self.reproduce(seen, case, is_same) if is_new else None
                # A fault of layout or size must not turn into one of values along the way.
                if simpler and (of_values or not self._with_values_alone(simpler, is_same)):
                    seen = simpler
                    visited.add(simpler.case)
                    break
            else:
                return seen, True

    def _try(self, detector: Detector, case: Case) -> tuple[Fault, ...]:
        if self._in_fresh_processes:
            detector.process.rest()
            self._trials += _TRIALS_A_FORK
        answer = detector.try_case(case)
        size = 0 if is_huge(case) else case.bytes_moved  # a huge case is filled on the device
        self._trials += 1 + size // _BYTES_A_TRIAL + len(case.arrays) // _ARRAYS_A_TRIAL
        self._trials += _TRIALS_A_RESTART if answer.restart else 0
        return answer.faults

    def _with_values_alone(self, seen: Observation, is_same: IsSameFault) -> Observation | None:
        operator = seen.detector.operator
        if not isinstance(operator, WithValueShrinking):
            return None
        case = operator.values_alone(seen.case, seen.fault)
        return self.reproduce(seen, case, is_same) if case else None

    def _with_one_value(self, seen: Observation, is_same: IsSameFault) -> Observation:
        operator = seen.detector.operator
        assert isinstance(operator, WithValueShrinking)
        for case in operator.single_values(seen.case, seen.fault):
            if single := self.reproduce(seen, case, is_same):
                return single
        return seen


def _nameless(case: Case) -> Case:
    return untimed(case, "shrunk")


def _can_try(case: Case, instead_of: Observation) -> bool:
    """Near a huge case, only other huge ones and small ones are quick enough to try."""
    try:
        check_fits(instead_of.detector.operator, case)
    except InputError:
        return False
    return not is_huge(instead_of.case) or is_huge(case) or case.bytes_moved < _SMALL_BYTES
