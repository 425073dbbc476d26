"""initcheck on a GPU with TMA, whose writes it takes for memory that nobody has written."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from copyhunt.model.case import Case
from copyhunt.model.report import Frame
from copyhunt.runners.checking.detectors.compute_sanitizer import ComputeSanitizer
from copyhunt.runners.child.protocol import Placement
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.tracer.bulk_stores import why_reports_are_void
from copyhunt.runners.tracer.injection import call_traced
from copyhunt.runners.workspace.subject_process import Answer, SubjectProcess
from copyhunt.runners.workspace.workspace import Workspace


class ConfirmedInitcheck(ComputeSanitizer):
    """A case is skipped if TMA can explain its reports. Its values were checked on poison."""

    def __init__(self, workspace: Workspace, tool: str) -> None:
        super().__init__(workspace, tool)
        self.answer_case_by_case()  # or an earlier case's report would have this one traced
        self._workspace = workspace
        self._why_void: dict[tuple[Frame, ...], str | None] = {}  # by the place of the read
        self._why_given_up = ""

    def try_placed(self, case: Case, placement: Placement) -> Answer:
        if self._why_given_up:
            return Answer("skipped", self._why_given_up)
        answer = super().try_placed(case, placement)
        if new_places := {fault.stack for fault in answer.faults} - self._why_void.keys():
            try:
                reason = why_reports_are_void(self._workspace, partial(self._call_under, case))
            except UnavailableError as error:
                return Answer("unavailable", str(error))
            self._why_void |= dict.fromkeys(new_places, reason)
        faults = tuple(fault for fault in answer.faults if not self._why_void[fault.stack])
        if faults or not answer.faults:
            return replace(answer, faults=faults)
        skipped = Answer("skipped", self._why_void[answer.faults[0].stack] or "")
        if answer.restart:  # its reports flood the log, and each such case would cost an import
            self._why_given_up = skipped.reason
        return skipped

    def _call_under(self, case: Case, wrapper: Sequence[str]) -> None:
        with SubjectProcess(self._workspace, wrapper=wrapper) as process:
            call_traced(process, case)
