"""Times a subject's cases in a fresh process that no sanitizer watches."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from statistics import median

from copyhunt.model.case import Case
from copyhunt.model.report import Timing
from copyhunt.runners.child.protocol import Request
from copyhunt.runners.errors import BuildError, UnavailableError
from copyhunt.runners.machine.gpu_sharing import loads_at_once
from copyhunt.runners.testable import Round
from copyhunt.runners.workspace.process_pool import ProcessPool
from copyhunt.runners.workspace.subject_process import SubjectProcess
from copyhunt.runners.workspace.workspace import Workspace


class SubjectSampler:
    def __init__(
        self, workspace: Workspace, pool: ProcessPool, cases: list[Case], warm_up: Case | None
    ) -> None:
        self.name, self.pool = workspace.operator.name, pool
        self._cases = cases
        self._warm_up = warm_up
        self._loaded: list[tuple[SubjectProcess, ExitStack]] = []
        self.loads_at_once = loads_at_once(workspace.device)

    def has_any(self, only: Collection[str] | None) -> bool:
        return any(only is None or case.name in only for case in self._cases)

    @contextmanager
    def loading_ahead(self) -> Iterator[Callable[[], None]]:
        """Starts the process of a round that is taken within the block. Yields a wait for it."""

        def wait_until_idle() -> None:
            with suppress(BuildError, UnavailableError):  # its round reports that
                process.load()
                if self._warm_up:
                    process.ask(Request("call", self._warm_up))

        with ExitStack() as loan:
            process = loan.enter_context(self.pool.borrowed(is_timed=True))
            process.load_ahead()
            self._loaded.append((process, loan))
            yield wait_until_idle

    def sample(self, only: Collection[str] | None, look: Callable[[], None]) -> Round:
        taken = Round()
        with self._process() as process:
            for case in self._cases:
                if only is not None and case.name not in only:
                    continue
                answer = process.ask(Request("time", case))
                look()
                if not answer.call_times:
                    reason = answer.faults[0].message if answer.faults else answer.reason
                    taken.failures[case.name] = reason
                    continue
                taken.timings.append(
                    Timing(
                        case.name,
                        case.digest,
                        answer.bytes_moved,
                        (answer.call_times,),
                        (answer.device_times,) if answer.device_times else (),
                        median(answer.memcpy_times) if answer.memcpy_times else None,
                    )
                )
        self._cases = [case for case in self._cases if case.name not in taken.failures]
        return taken

    @contextmanager
    def _process(self) -> Iterator[SubjectProcess]:
        if self._loaded:
            process, loan = self._loaded.pop()
            with loan:
                yield process
        else:
            with self.pool.borrowed(is_timed=True) as process:
                yield process
