"""Takes one detector through a list of cases, within limits."""

import time
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from copyhunt.case import Case
from copyhunt.report import Check, Fault, Status
from copyhunt.runners.detectors.base import Detector
from copyhunt.runners.progress import Progress

# A hang or a memory hog costs its whole limit each time, so few are waited for.
_MAX_OVERRUNS = 2
_MAX_UNAVAILABLE = 3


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
    seconds: float = 0

    def summary(self) -> Check:
        status: Status = (
            "faults" if self.observations else "not_checked" if self.unfinished else "clean"
        )
        total = self.total - len(self.unsupported) - len(self.skipped)
        return Check(
            self.name, status, self.unfinished, len(self.ran), total, round(self.seconds, 2)
        )


def run_check(
    detector: Detector,
    cases: Sequence[Case],
    progress: Progress,
    *,
    seconds: float,
    seconds_on_faults: float,
) -> CheckResult:
    result = CheckResult(detector.name, len(cases))
    pending = deque(_families_in_turn(cases))
    start = time.monotonic()
    spent_on_faults, deaths, unavailable, was_faulty = 0.0, 0, 0, False
    while pending:
        progress(detector.name, len(cases) - len(pending), len(cases))
        case, before = pending.popleft(), time.monotonic()
        answer = detector.try_case(case)
        if answer.faults or was_faulty:  # the case after a fault pays for the restart
            spent_on_faults += time.monotonic() - before
        was_faulty = bool(answer.faults) and answer.restart

        result.observations += [Observation(detector, case, fault) for fault in answer.faults]
        if answer.status == "done":
            result.ran.add(case.name)
        elif answer.status == "unavailable":
            result.unfinished = result.unfinished or f"{answer.reason} (case {case.name})"
            unavailable += 1
        else:
            getattr(result, answer.status)[case.name] = answer.reason
        if answer.overrun:
            result.overran.add(case.name)
        if was_faulty:
            # Its family will probably die in the same way, so the other families go first.
            deaths += 1
            pending = deque(sorted(pending, key=lambda other: other.family == case.family))

        limits = (
            (unavailable >= _MAX_UNAVAILABLE, ""),
            (len(result.overran) >= _MAX_OVERRUNS, f"{_MAX_OVERRUNS} cases broke a limit"),
            (deaths >= detector.max_deaths, f"{deaths} cases ended their process"),
            (
                spent_on_faults > seconds_on_faults,
                f"failing cases took over {seconds_on_faults:g} s",
            ),
            (
                time.monotonic() - start > seconds,
                f"it took over {seconds:g} s (limits.check_seconds)",
            ),
        )
        if pending and (reached := [reason for is_reached, reason in limits if is_reached]):
            result.unfinished = (
                result.unfinished or f"stopped with {len(pending)} cases left: {reached[0]}"
            )
            break

    if not result.ran:
        result.unfinished = result.unfinished or "the subject ran none of the cases"
    if not result.observations and not result.unfinished:
        result.unfinished = detector.blind_spot()
    result.seconds = time.monotonic() - start
    progress(detector.name, len(cases), len(cases))
    return result


def _families_in_turn(cases: Sequence[Case]) -> list[Case]:
    """If time runs out, every family has then had its first cases tried."""
    families = defaultdict(list)
    for case in cases:
        families[case.family].append(case)
    return [case for turn in zip_longest(*families.values()) for case in turn if case]
