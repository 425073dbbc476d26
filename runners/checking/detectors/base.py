"""What every detector offers."""

import time
from abc import ABC, abstractmethod
from dataclasses import replace

from copyhunt.model.case import Case
from copyhunt.model.report import VALUES, Fault
from copyhunt.runners.child.protocol import Placement, Request
from copyhunt.runners.operators.parts import WithReference
from copyhunt.runners.workspace.subject_process import Answer, SubjectProcess
from copyhunt.runners.workspace.workspace import Workspace

_REFERENCE_RUNS, _MOST_EXTRA_SECONDS = 30, 120  # for measuring how ill-conditioned a case is


class Detector(ABC):
    """A constructor raises UnavailableError if the detector cannot work on this machine."""

    name: str
    max_failures = 100_000  # how many failing cases are worth waiting for

    def __init__(self, workspace: Workspace, process: SubjectProcess) -> None:
        self.sources, self.operator = workspace.sources, workspace.operator
        self.process = process
        self.history: list[Case] = []  # the cases that its check has tried, in their order
        # And how many of them may end the process. On a GPU each costs a new context.
        self.max_deaths = 15 if workspace.device.is_gpu else 50

    @abstractmethod
    def try_case(self, case: Case) -> Answer: ...

    def blind_spot(self) -> str | None:
        """After the last case: why finding nothing would prove nothing, if that is so."""
        return None

    def answer_case_by_case(self) -> bool:
        """From now on each answer is about its own case, at any cost. True if that is new."""
        return False

    def close(self) -> None:  # noqa: B027
        """Most borrow their process, and have nothing to close."""

    def _with_faults(self, answer: Answer, *faults: Fault) -> Answer:
        return replace(answer, faults=tuple(map(self.sources.locate, faults)))


class ValueDetector(Detector):
    name = VALUES

    def try_case(self, case: Case) -> Answer:
        extra_seconds = 0.0
        if isinstance(self.operator, WithReference):
            start = time.monotonic()
            if (answer := self._expect(case)).status != "done":
                return answer
            extra_seconds = _REFERENCE_RUNS * (time.monotonic() - start)
        answer = self.process.ask(Request("check", case), min(extra_seconds, _MOST_EXTRA_SECONDS))
        return self._with_faults(answer, *answer.faults)

    def _expect(self, case: Case) -> Answer:
        """The reference runs apart from the subject, which must not be blamed for its death."""
        answer = self.process.ask(Request("expect", case))
        if answer.overrun == "memory":
            return Answer("skipped", "the reference needs more memory than is free")
        if answer.faults:
            how = answer.faults[0].message.removeprefix("the subject ")
            advice = "; make it quicker, or give the axis a max" if answer.overrun else ""
            return Answer("unavailable", f"{self.operator.name}'s reference {how}{advice}")
        return answer


class Sanitizer(Detector):
    """A detector that names the line of a memory fault."""

    version: str

    def close(self) -> None:
        self.process.close()

    def try_case(self, case: Case) -> Answer:
        return self.try_placed(case, "exact")

    @abstractmethod
    def try_placed(self, case: Case, placement: Placement) -> Answer: ...

    def _judge(self, answer: Answer, reported: tuple[Fault, ...]) -> Answer:
        """Only the sanitizer's own reports count: anything else may be its fault."""
        if reported:
            answer = replace(answer, status="done", reason="", overrun=None)
            return self._with_faults(answer, *reported)
        if answer.faults or answer.status != "done":
            trouble = answer.faults[0].message if answer.faults else answer.reason
            return replace(
                answer, status="unavailable", reason=f"under {self.name}, {trouble}", faults=()
            )
        return answer
