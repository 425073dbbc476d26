"""Puts arrays flush against unmapped memory, so that any code faults on an over-read."""

from dataclasses import replace

from copyhunt.model.case import Case
from copyhunt.model.report import GUARD_PAGES, Fault
from copyhunt.runners.checking.detectors.base import Detector, Sanitizer
from copyhunt.runners.child.protocol import Placement, Request
from copyhunt.runners.workspace.subject_process import Answer, SubjectProcess
from copyhunt.runners.workspace.workspace import Workspace

_EDGES: dict[Placement, str] = {"end": "after the end", "start": "before the start"}


class GuardPages(Detector):
    """Is given only cases that did not crash with room round their arrays."""

    name = GUARD_PAGES

    def __init__(self, workspace: Workspace, process: SubjectProcess) -> None:
        super().__init__(workspace, process)
        # Its faults all look alike, and on a GPU each costs a new context.
        self.max_deaths = 4 if workspace.device.is_gpu else 30

    def try_case(self, case: Case) -> Answer:
        for edge in _EDGES:
            answer = self._call(case, edge)
            if answer.faults or answer.status == "unavailable":
                return self._with_faults(answer, *(_as_overrun(f, edge) for f in answer.faults))
        return Answer()  # a subject may refuse the alignment that a guard page forces

    def blind_spot(self) -> str | None:
        """The first plant ends the process, and the subject may take seconds to import again."""
        for edge, where in _EDGES.items():
            faults = self.process.ask(Request("plant", placement=edge), needs_subject=False).faults
            if not any(_as_overrun(fault, edge).kind == "illegal_access" for fault in faults):
                return f"a planted read {where} of a buffer was not caught"
        return None

    def _call(self, case: Case, edge: Placement) -> Answer:
        return self.process.ask(Request("call", case, edge))


class GuardPagesUnderSanitizer(GuardPages):
    """Finds the line of a fault that shows only with the alignment that a guard page forces."""

    def __init__(self, sanitizer: Sanitizer) -> None:
        self.sources, self.process = sanitizer.sources, sanitizer.process
        self._sanitizer, self.operator = sanitizer, sanitizer.operator
        self.history = sanitizer.history

    def _call(self, case: Case, edge: Placement) -> Answer:
        return self._sanitizer.try_placed(case, edge)


def _as_overrun(fault: Fault, edge: Placement) -> Fault:
    if fault.kind == "illegal_access" or (fault.kind == "crash" and "SEGV" in fault.message):
        message = f"{fault.access or 'access'} {_EDGES[edge]} of a buffer hit a guard page"
        return replace(fault, kind="illegal_access", message=message)
    return fault
