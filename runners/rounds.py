"""Times cases in rounds, each in a fresh process that no sanitizer watches."""

from collections import defaultdict

from copyhunt.case import Case
from copyhunt.report import Check, Timing
from copyhunt.runners.probe import Answer, Probe
from copyhunt.runners.protocol import Request
from copyhunt.runners.workspace import Workspace

TIMING = "timing"  # the name of its check


class Rounds:
    def __init__(self, workspace: Workspace, cases: list[Case]) -> None:
        self._workspace = workspace
        self._cases = cases
        self._answers: dict[str, list[Answer]] = defaultdict(list)
        self._failures: dict[str, str] = {}

    def take_one(self) -> None:
        with Probe(self._workspace) as probe:
            for case in self._cases:
                if case.name in self._failures:
                    continue
                answer = probe.ask(Request("time", case))
                if answer.call_times:
                    self._answers[case.name].append(answer)
                else:
                    self._failures[case.name] = (
                        answer.faults[0].message if answer.faults else answer.reason
                    )

    def timings(self) -> tuple[Timing, ...]:
        return tuple(
            Timing(
                case.name,
                case.digest,
                case.bytes_moved,
                call=tuple(answer.call_times for answer in answers),
                device=tuple(answer.device_times for answer in answers if answer.device_times),
            )
            for case in self._cases
            if (answers := self._answers[case.name]) and case.name not in self._failures
        )

    def summary(self, seconds: float) -> Check:
        reason = next((f"{why} (case {name})" for name, why in self._failures.items()), None)
        total = len(self._cases)
        return Check(
            TIMING,
            "not_checked" if reason else "clean",
            reason,
            total - len(self._failures),
            total,
            round(seconds, 2),
        )
