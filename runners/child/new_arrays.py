"""Calls a subject on arrays that it has never seen, as a training step's gradients are."""

from collections.abc import Callable

from copyhunt.model.layout import ALIGNMENT
from copyhunt.runners.child.timer import MOST_CALLS, Work
from copyhunt.runners.operators.base import Staged

SPARE_BYTES = MOST_CALLS * ALIGNMENT


class OnNewArrays(Staged):
    """Each call's arrays lie a little further on in a block that has SPARE_BYTES to spare."""

    def __init__(self, base: int, make_work: Callable[[int], Work]) -> None:
        """`make_work` fills the arrays of a case that starts at an address, and binds the call."""
        self._starts = iter(range(base, base + SPARE_BYTES + 1, ALIGNMENT))
        self._make_work = make_work

    def __call__(self) -> object:
        self.set_up()
        return self.finish()

    def set_up(self) -> None:
        self._work = self._make_work(next(self._starts))

    def finish(self) -> object:
        return self._work()
