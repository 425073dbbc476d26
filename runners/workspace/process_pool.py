"""Keeps processes that have imported an operator, and lends them out for a fresh fork each time."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from copyhunt.runners.workspace.subject_process import SubjectProcess
from copyhunt.runners.workspace.workspace import Workspace

# Forks share their parent's addresses and hash seed, and so some of its luck in a timing. Rounds
# are therefore spread over several parents, and each is replaced after a few.
_FEWEST_PARENTS, _MOST_ROUNDS = 3, 5


class ProcessPool:
    """For one operator of one revision. Its processes end with the job."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._idle: list[SubjectProcess] = []
        self._count = 0
        self._rounds: Counter[SubjectProcess] = Counter()

    def start_ahead(self, count: int) -> None:
        """Returns at once. That many processes then import the subject side by side."""
        while self._count < count:
            self._add()
        for process in self._idle[:count]:
            process.load_ahead()

    def wait_until_idle(self) -> None:
        for process in self._idle:
            process.rest()

    def stop(self) -> None:
        """Frees their memory. They start again if they are needed."""
        for process in self._idle:
            process.stop()
        self._rounds.clear()

    @contextmanager
    def borrowed(self, *, is_timed: bool = False) -> Iterator[SubjectProcess]:
        process = self._least_used(is_timed)
        self._idle.remove(process)
        self._rounds[process] += is_timed
        try:
            yield process
        except BaseException:
            process.stop()
            raise
        finally:
            self._idle.append(process)
        if self._rounds[process] < _MOST_ROUNDS:
            process.rest()
        else:
            process.stop()
            del self._rounds[process]

    def _least_used(self, is_timed: bool) -> SubjectProcess:
        are_all_used = all(self._rounds[process] for process in self._idle)
        if not self._idle or (is_timed and are_all_used and self._count < _FEWEST_PARENTS):
            self._add()
        return min(self._idle, key=self._rounds.__getitem__)

    def _add(self) -> None:
        self._idle.append(self._workspace.space.enter_context(SubjectProcess(self._workspace)))
        self._count += 1
