"""Checks that call a subject many times on a small case: for stream order, and for leaks.

They borrow the process of the values check, which has the subject loaded and its kernels compiled.
"""

from dataclasses import replace

from copyhunt.model.case import Case
from copyhunt.model.report import LEAK, STREAM_ORDER
from copyhunt.runners.checking.detectors.base import Detector
from copyhunt.runners.child.protocol import LEAK_SECONDS, CallCheck, Request
from copyhunt.runners.workspace.subject_process import Answer


class _CallDetector(Detector):
    name: CallCheck
    max_failures = 3  # their faults all look alike
    planted_faults: int
    extra_seconds = 0.0

    def try_case(self, case: Case) -> Answer:
        answer = self.process.ask(Request(self.name, case), self.extra_seconds)
        if answer.overrun == "time":  # one call was quick enough, and the number of calls is ours
            reason = f"under {self.name}, {answer.faults[0].message}"
            return replace(answer, status="unavailable", reason=reason, faults=(), overrun=None)
        return self._with_faults(answer, *answer.faults)

    def blind_spot(self) -> str | None:
        answer = self.process.ask(Request(self.name))
        if sum(fault.kind == self.name for fault in answer.faults) == self.planted_faults:
            return None
        return answer.reason or f"{self.name} did not catch a planted fault"


class StreamOrder(_CallDetector):
    name = STREAM_ORDER
    planted_faults = 2


class Leaks(_CallDetector):
    name = LEAK
    planted_faults = 1
    extra_seconds = 3 * LEAK_SECONDS
