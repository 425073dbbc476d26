"""Takes one detector through a list of cases, within limits."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from copyhunt.model.case import Case
from copyhunt.model.report import VALUES, Check, Fault, Kind, status_of
from copyhunt.runners.checking.detectors.base import Detector
from copyhunt.runners.progress import Progress
from copyhunt.wording import counted

# A hang or a memory hog costs its whole limit each time, so few are waited for.
_MAX_OVERRUNS = 2
_MAX_UNAVAILABLE = 3
_FEW_CASES = 50


@dataclass(frozen=True)
class Observation:
    detector: Detector
    case: Case
    fault: Fault


@dataclass
class CheckResult:
    name: str
    total: int
    observations: list[Observation] = field(default_factory=list)
    ran: set[str] = field(default_factory=set)
    overran: set[str] = field(default_factory=set)
    unsupported: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    unfinished: str | None = None  # the reason
    blocked: bool = False  # by findings alone
    seconds: float = 0

    @property
    def passed(self) -> set[str]:
        """A memory check's silence counts only once it has caught something, if only a plant."""
        is_watching = self.observations or self.blocked or not self.unfinished
        if not (is_watching or self.name == VALUES):
            return set()
        return self.ran - {seen.case.name for seen in self.observations}

    def failing_with(self, *kinds: Kind) -> set[str]:
        return {seen.case.name for seen in self.observations if seen.fault.kind in kinds}

    def stop(self, reason: str | None, *, blocked: bool = False) -> None:
        """The first reason is kept, unless a finding accounts for it and not for this one."""
        if reason and (self.unfinished is None or (self.blocked and not blocked)):
            self.unfinished, self.blocked = reason, blocked

    def summary(self) -> Check:
        status = status_of(self.observations, self.unfinished)
        total = self.total - len(self.unsupported) - len(self.skipped)
        seconds = round(self.seconds, 2)
        return Check(
            self.name, status, self.unfinished, len(self.ran), total, seconds, self.blocked
        )


def run_check(
    detector: Detector, cases: Sequence[Case], progress: Progress, *, seconds: float, patience: int
) -> CheckResult:
    """It stops after `patience` times the faults that its detector allows.

    That limit is a count and not a time, so that unchanged code stops at the same case.
    """
    result = CheckResult(detector.name, len(cases))
    pending = deque(_families_in_turn(cases))
    start, unavailable = time.monotonic(), 0
    # Incidental cases are counted apart, since they differ from run to run.
    faulty: Counter[bool] = Counter()
    deaths: Counter[bool] = Counter()
    unplaced: list[Observation] = []
    if len(cases) <= _FEW_CASES:
        detector.answer_case_by_case()
    while pending:
        progress(detector.name, len(cases) - len(pending), len(cases))
        answer = detector.try_case(case := pending.popleft())
        observations = [Observation(detector, case, fault) for fault in answer.faults]
        if observations and detector.answer_case_by_case():
            # The fault may have been an earlier case's, so start again.
            unplaced, pending = observations, deque(_families_in_turn(cases))
            result.ran.add(case.name)
            continue

        result.observations += observations
        if answer.status == "done":
            result.ran.add(case.name)
        elif answer.status == "unavailable":
            unavailable += 1
        else:
            getattr(result, answer.status)[case.name] = answer.reason
        if answer.reason and answer.status in ("done", "unavailable"):
            result.stop(f"{answer.reason} (case {case.name})")
        if answer.overrun:
            result.overran.add(case.name)
        faulty[case.is_incidental] += bool(observations)
        if observations and answer.restart:
            # Its family will probably die in the same way, so the other families go first.
            deaths[case.is_incidental] += 1
            pending = deque(sorted(pending, key=lambda other: other.family == case.family))

        left = f"stopped with {counted(len(pending), 'case')} left"
        failed, died = faulty[case.is_incidental], deaths[case.is_incidental]
        if not pending or unavailable >= _MAX_UNAVAILABLE:
            break
        if time.monotonic() - start > seconds:
            result.stop(f"{left}: it took over {seconds:g} s (limits.check_seconds)")
            break
        if len(result.overran) >= _MAX_OVERRUNS:
            result.stop(f"{left}: {_MAX_OVERRUNS} cases broke a limit", blocked=True)
            break
        if failed >= patience * detector.max_failures or died >= patience * detector.max_deaths:
            result.stop(f"stopped after {counted(failed, 'failing case')}", blocked=True)
            pending = deque(c for c in pending if case.is_incidental and not c.is_incidental)

    result.observations = result.observations or unplaced
    if not result.ran:
        result.stop("the subject ran none of the cases")
    if not result.observations and not result.unfinished:
        result.stop(detector.blind_spot())
    result.seconds = time.monotonic() - start
    progress(detector.name, len(cases), len(cases))
    return result


def _families_in_turn(cases: Sequence[Case]) -> list[Case]:
    """If time runs out, every family has then had its first cases tried."""
    families = defaultdict(list)
    for case in cases:
        families[case.family].append(case)
    return [case for turn in zip_longest(*families.values()) for case in turn if case]
