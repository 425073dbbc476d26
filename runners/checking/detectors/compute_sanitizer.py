"""compute-sanitizer on a GPU, one tool a process.

Its log can lag behind the program. A planted fault marks a place in it: once that is reported, so
is everything before it. Planting takes 20 ms, so it follows only a case that has begun a report.
"""

from contextlib import ExitStack
from dataclasses import replace

from copyhunt.model.case import Case
from copyhunt.runners.checking.detectors.base import Sanitizer
from copyhunt.runners.checking.detectors.live_log import LiveLog
from copyhunt.runners.child.protocol import Placement, Request
from copyhunt.runners.machine.sanitizers.options import POOL_OFF
from copyhunt.runners.machine.sanitizers.versions import choose_sanitizer, tool_command
from copyhunt.runners.sandbox.view import program_with_its_kit
from copyhunt.runners.workspace.subject_process import Answer, SubjectProcess
from copyhunt.runners.workspace.workspace import Workspace

_REPORT_DELAY_SECONDS = 10


class ComputeSanitizer(Sanitizer):
    max_failures = 100

    def __init__(self, workspace: Workspace, tool: str) -> None:
        self.name, self.version = tool, choose_sanitizer(workspace.device).name
        self._folders = ExitStack()
        self._log = LiveLog(self._folders.enter_context(workspace.shared_folder()) / "log")
        self._marks_every_case = False
        wrapper = tool_command(workspace.device, tool, self._log.path)
        wrapper += ["--target-processes=application-only", "--print-limit=0"]
        workspace.space.show(*program_with_its_kit(wrapper[0]))
        pool_off = workspace.flavoured(workspace.flavour, POOL_OFF)
        process = SubjectProcess(
            pool_off,
            sanitizer=tool,
            wrapper=wrapper,
            give_up=self._log.is_flooded,
            before_start=self._log.delete,
        )
        super().__init__(workspace, process)
        self.max_deaths = 5

    def try_placed(self, case: Case, placement: Placement) -> Answer:
        answer = self.process.ask(Request("call", case, placement))
        can_go_on = not (answer.restart or answer.status == "unavailable" or self._log.is_flooded())
        if can_go_on and (self._marks_every_case or self._log.has_news()):
            can_go_on = self._mark()
        reported, problem = self._log.take()
        if problem or not can_go_on:
            self.process.stop()
            if not reported and (problem or (answer.status == "done" and not answer.faults)):
                answer = Answer("unavailable", problem or "its log could not be read to the end")
            answer = replace(answer, restart=True)
        judged = self._judge(answer, reported)
        return replace(judged, reason=problem) if reported and problem else judged

    def blind_spot(self) -> str | None:
        is_watching = self._mark()
        late, problem = self._log.take()
        if late:
            return f"{self.name} reported after the last case: {late[0].message}"
        return problem or (None if is_watching else f"{self.name} did not catch a planted fault")

    def answer_case_by_case(self) -> bool:
        is_new, self._marks_every_case = not self._marks_every_case, True
        return is_new

    def close(self) -> None:
        super().close()
        self._folders.close()

    def _mark(self) -> bool:
        answer = self.process.ask(Request("plant", placement="exact"))
        return not answer.restart and self._log.wait_for_planted(_REPORT_DELAY_SECONDS)
