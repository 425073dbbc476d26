"""Takes one detector through a list of cases, within limits.

Families of cases take turns, so that a check which stops early has seen some of each. A detector
may answer for several cases at once, which is quicker. At its first fault the check starts again,
case by case. It stops at a count of failing cases, so that unchanged code stops at the same case,
and at a time only as a backstop. A check that found nothing must then catch a planted fault.
"""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from copyhunt.model.case import Case
from copyhunt.model.report import VALUES, Check, Fault, Kind, status_of
from copyhunt.model.summaries import CaseSummary
from copyhunt.runners.checking.detectors.base import Detector
from copyhunt.runners.operators.base import Unjudged
from copyhunt.runners.progress import Progress
from copyhunt.runners.workspace.subject_process import Answer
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
    unjudged: dict[str, Unjudged] = field(default_factory=dict)  # of the cases that passed
    summaries: list[CaseSummary] = field(default_factory=list)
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

    def record(self, case: Case, answer: Answer, observations: list[Observation]) -> None:
        self.observations += observations
        if answer.status == "done":
            self.ran.add(case.name)
            self.unjudged[case.name] = answer.unjudged
            self.summaries += filter(None, [answer.summary])
        elif answer.status == "unsupported":
            self.unsupported[case.name] = answer.reason
        elif answer.status == "skipped":
            self.skipped[case.name] = answer.reason
        if answer.reason and answer.status in ("done", "unavailable"):
            self.stop(f"{answer.reason} (case {case.name})")
        if answer.overrun:
            self.overran.add(case.name)

    def stop(self, reason: str | None, *, blocked: bool = False) -> None:
        """The first reason is kept, unless a finding accounts for it and not for this one."""
        if reason and (self.unfinished is None or (self.blocked and not blocked)):
            self.unfinished, self.blocked = reason, blocked

    def summary(self) -> Check:
        status = status_of(self.observations, self.unfinished)
        total = self.total - len(self.unsupported)
        seconds = round(self.seconds, 2)
        check = Check(
            self.name, status, self.unfinished, len(self.ran), total, seconds, self.blocked
        )
        if self.name == VALUES:  # a report lists the cases that it skipped, and no others
            return replace(check, cases_total=total - len(self.skipped))
        return replace(check, why_skipped=next(iter(self.skipped.values()), None))


class _Schedule:
    """The cases that a check has yet to try, and when it gives up on them."""

    def __init__(
        self, detector: Detector, cases: Sequence[Case], seconds: float, patience: int
    ) -> None:
        self.pending = deque(_families_in_turn(cases))
        self._cases, self._seconds, self._start = cases, seconds, time.monotonic()
        self._max_failures = patience * detector.max_failures
        self._max_deaths = patience * detector.max_deaths
        self._unavailable = 0
        # Incidental cases are counted apart, since they differ from run to run.
        self._failures: Counter[bool] = Counter()
        self._deaths: Counter[bool] = Counter()

    @property
    def seconds_taken(self) -> float:
        return time.monotonic() - self._start

    def start_again(self) -> None:
        self.pending = deque(_families_in_turn(self._cases))

    def note(self, case: Case, answer: Answer) -> None:
        self._unavailable += answer.status == "unavailable"
        self._failures[case.is_incidental] += bool(answer.faults)
        if answer.faults and answer.restart:
            # Its family will probably die in the same way, so the other families go first.
            self._deaths[case.is_incidental] += 1
            self.pending = deque(sorted(self.pending, key=lambda c: c.family == case.family))

    def apply_limits(self, last: Case, result: CheckResult) -> None:
        """Drops the cases that are no longer worth trying, and tells the result why."""
        if not self.pending:
            return
        left = f"stopped with {counted(len(self.pending), 'case')} left"
        failed, died = self._failures[last.is_incidental], self._deaths[last.is_incidental]
        if self._unavailable >= _MAX_UNAVAILABLE:
            self.pending.clear()
        elif self.seconds_taken > self._seconds:
            result.stop(f"{left}: it took over {self._seconds:g} s (limits.check_seconds)")
            self.pending.clear()
        elif len(result.overran) >= _MAX_OVERRUNS:
            result.stop(f"{left}: {_MAX_OVERRUNS} cases broke a limit", blocked=True)
            self.pending.clear()
        elif failed >= self._max_failures or died >= self._max_deaths:
            result.stop(f"stopped after {counted(failed, 'failing case')}", blocked=True)
            self.pending = deque(
                c for c in self.pending if last.is_incidental and not c.is_incidental
            )


def run_check(
    detector: Detector, cases: Sequence[Case], progress: Progress, *, seconds: float, patience: int
) -> CheckResult:
    """It stops after `patience` times the faults that its detector allows."""
    return concluded(try_cases(detector, cases, progress, seconds, patience), detector, progress)


def try_cases(
    detector: Detector, cases: Sequence[Case], progress: Progress, seconds: float, patience: int
) -> CheckResult:
    result = CheckResult(detector.name, len(cases))
    schedule = _Schedule(detector, cases, seconds, patience)
    unplaced: list[Observation] = []
    if len(cases) <= _FEW_CASES:
        detector.answer_case_by_case()
    while schedule.pending:
        progress(detector.name, len(cases) - len(schedule.pending), len(cases))
        answer = detector.try_case(case := schedule.pending.popleft())
        detector.history.append(case)
        observations = [Observation(detector, case, fault) for fault in answer.faults]
        if observations and detector.answer_case_by_case():  # it may have been an earlier case's
            unplaced = observations
            result.ran.add(case.name)
            schedule.start_again()
        else:
            result.record(case, answer, observations)
            schedule.note(case, answer)
            schedule.apply_limits(case, result)
    result.observations = result.observations or unplaced
    result.seconds = schedule.seconds_taken
    return result


def concluded(result: CheckResult, detector: Detector, progress: Progress) -> CheckResult:
    """Makes sure that a check which found nothing could have."""
    start = time.monotonic()
    if not result.ran:
        result.stop(next(iter(result.skipped.values()), "the subject ran none of the cases"))
    if not result.observations and not result.unfinished:
        result.stop(detector.blind_spot())
    result.seconds += time.monotonic() - start
    progress(detector.name, result.total, result.total)
    return result


def _families_in_turn(cases: Sequence[Case]) -> list[Case]:
    """If time runs out, every family has then had its first cases tried."""
    families = defaultdict(list)
    for case in cases:
        families[case.family].append(case)
    return [case for turn in zip_longest(*families.values()) for case in turn if case]
