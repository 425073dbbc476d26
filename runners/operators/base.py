"""What allocators, detectors, shrinking and timing know of any operator. parts.py has the rest."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from copyhunt.model.case import Case
from copyhunt.model.layout import Bytes, Layout
from copyhunt.model.report import Fault
from copyhunt.model.summaries import CaseSummary

CaseT = TypeVar("CaseT", bound=Case)
Function = Callable[..., Any]


Outcome = tuple[Bytes, Any]  # the image after a call, and what it returned


@dataclass(frozen=True)
class Unjudged:
    """What passing a case does not show."""

    elements: int = 0  # that have no one right value
    is_unproven: bool = False  # a result of zeros would have passed too


class Trial(NamedTuple):
    before: Bytes  # the image of the case's memory that the call is given
    judge: Callable[[Bytes, Any], list[Fault]]  # from an outcome
    unjudged: Callable[[], Unjudged] = Unjudged  # once it has judged
    # If a reference judges it: whether two outcomes differ by more than an order of sums explains.
    differ: Callable[[Outcome, Outcome], bool] | None = None
    summary: Callable[[], CaseSummary | None] = lambda: None  # of results that it has passed


class Staged(ABC):
    """Work of which only the second stage is timed."""

    @abstractmethod
    def __call__(self) -> Any: ...

    @abstractmethod
    def set_up(self) -> None: ...

    @abstractmethod
    def finish(self) -> Any: ...


class Operator(ABC, Generic[CaseT]):
    """It is pickled for the subject's process, so its module may need only NumPy and ml_dtypes."""

    name: str  # as in its cases
    entry: str  # the function under test, as module:function
    alignment = 1  # in bytes: what the function may assume of its buffers

    @abstractmethod
    def cases(self, suite: str, seed: int, *, on_gpu: bool) -> Iterable[CaseT]: ...

    def too_large(self, suite: str, seed: int, *, on_gpu: bool) -> Iterable[CaseT]:
        """The cases that the suite leaves out for their size."""
        return ()

    def accepts(self, case: Case) -> bool:
        """Whether a case from the store or from a repro command is one of this operator's."""
        return case.operator == self.name

    def load(self, resolve: Callable[[str], Function]) -> Function:
        return resolve(self.entry)

    def work(self, case: CaseT, function: Function, arguments: list[Any]) -> Callable[[], Any]:
        """The call, ready to be made, so that timing it includes none of this."""
        return partial(function, *arguments)

    @abstractmethod
    def initial_image(self, case: CaseT, layout: Layout) -> Bytes:
        """The case's memory with its inputs filled, and canaries everywhere else."""

    @abstractmethod
    def decoy_image(self, case: CaseT, layout: Layout) -> Bytes:
        """Other inputs, on which a call gives other results but does no harm."""

    @abstractmethod
    def timing_inputs(self, case: CaseT, layout: Layout) -> Iterator[tuple[int, Bytes]]:
        """The number of each array that is read, and bytes to repeat through its buffer."""

    @abstractmethod
    def trial(self, case: CaseT, layout: Layout) -> Trial: ...

    @abstractmethod
    def simpler_cases(self, case: CaseT, fault: Fault, *, vary_dtypes: bool) -> Iterable[CaseT]:
        """Boldest first."""

    @abstractmethod
    def identity(self, smallest: CaseT) -> tuple[object, ...]:
        """Tells one wrong value from another. It leaves out sizes, which retuning would change."""


def fewer_earlier_calls(count: int) -> list[int]:
    return [each for each in dict.fromkeys((0, 1, 2, count // 2, count - 1)) if 0 <= each < count]
