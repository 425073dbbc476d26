"""The Operator protocol. Allocators, detectors, shrinking and timing know no more than this."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from copyhunt.model.case import Case
from copyhunt.model.layout import MAX_IMAGE_BYTES, Bytes, Layout
from copyhunt.model.report import Fault
from copyhunt.runners.operators.canaries import canaries
from copyhunt.support.errors import InputError

CaseT = TypeVar("CaseT", bound=Case)

CALLABLE = re.compile(r"[^\W\d]\w*(\.\w+)*:[^\W\d]\w*(\.\w+)*")

_MAX_ARRAY_BYTES = 1 << 40
_CUDA_FAILURES = ("CUDA error", "[CUDA]", "cudaError", "CUDA_ERROR")  # PyTorch, Triton, CuPy


class DeclarationError(Exception):
    """The operator cannot say what is right, which is no fault of the subject's."""


class UndefinedCaseError(Exception):
    """One case has no right result, so it is skipped."""


def is_out_of_memory(error: BaseException | None) -> bool:
    """PyTorch's error is no MemoryError, and on the host it is a plain RuntimeError."""
    is_torchs = type(error).__name__ == "OutOfMemoryError" or "can't allocate memory" in str(error)
    return isinstance(error, MemoryError) or is_torchs


def is_machine_failure(error: BaseException) -> bool:
    """PyTorch and Triton raise a failed launch as a RuntimeError too, and that is no refusal."""
    return is_out_of_memory(error) or any(sign in str(error) for sign in _CUDA_FAILURES)


class Trial(NamedTuple):
    before: Bytes  # the image of the case's memory that the call is given
    judge: Callable[[Bytes, Any], list[Fault]]  # from the image after it, and what it returned


class Period(NamedTuple):
    """What one buffer of a huge case repeats, before the call and after it."""

    before: Bytes
    after: Bytes | None  # none if it is judged in another way


class HugeTrial(NamedTuple):
    periods: list[Period]  # one for each array
    wrong_element: Callable[[int, tuple[int, ...], str, str], Fault]  # array, index, wanted, got
    judge: Callable[[list[Any], Any], list[Fault]]  # from the arguments and what was returned


class Staged(ABC):
    """Work of which only the second stage is timed."""

    @abstractmethod
    def __call__(self) -> Any: ...

    @abstractmethod
    def set_up(self) -> None: ...

    @abstractmethod
    def finish(self) -> Any: ...


@dataclass(frozen=True)
class ScriptSubject:
    """What a stand-alone script needs to know of the code that it calls."""

    revision: str
    built_in: str | None
    entry: str
    install: tuple[str, ...]
    import_paths: tuple[str, ...]
    env: dict[str, str]
    library: str
    on_gpu: bool
    data: dict[str, str] = field(default_factory=dict)  # from `Operator.script_data`


class Operator(ABC, Generic[CaseT]):
    """It is pickled for the subject's process, so its module may need only NumPy and ml_dtypes."""

    name: str  # as in its cases
    has_results = False  # whether what the call returns is judged, as NumPy arrays
    is_users_own = False  # so its reference may hang or crash, and its kernels compile as they go
    entry: str | None = None  # the function under test, if it is not the subject's `entry`
    is_family = False  # its cases are those of many operators, which share code
    alignment = 1  # in bytes: what the function may assume of its buffers

    @abstractmethod
    def cases(self, suite: str, seed: int, *, on_gpu: bool) -> Iterable[CaseT]: ...

    @abstractmethod
    def initial_image(self, case: CaseT, layout: Layout) -> Bytes:
        """The case's memory with its inputs filled, and canaries everywhere else."""

    @abstractmethod
    def trial(self, case: CaseT, layout: Layout) -> Trial: ...

    @abstractmethod
    def simpler_cases(self, case: CaseT, fault: Fault, *, vary_dtypes: bool) -> Iterable[CaseT]:
        """Boldest first."""

    @abstractmethod
    def identity(self, smallest: CaseT) -> tuple[object, ...]:
        """Tells one wrong value from another. It leaves out sizes, which retuning would change."""

    def explains(self, smallest: CaseT, case: CaseT) -> bool:
        """Whether the wrong value of `smallest` accounts for that of `case`, even unshrunk."""
        return False

    def installed_members(self) -> dict[str, str]:
        """Describes each operator of a family, by its name. It runs in the subject's process."""
        return {}

    def with_members(self, members: dict[str, str]) -> "Operator[CaseT]":
        """The family that has the cases of those operators."""
        return self

    def call(self, function: Callable[..., Any], arguments: list[Any]) -> Callable[[], Any]:
        """The call, ready to be made, so that timing it includes none of this."""
        return partial(function, *arguments)

    def work(
        self, case: CaseT, function: Callable[..., Any], arguments: list[Any]
    ) -> Callable[[], Any]:
        """Like `call`, for an operator that does not treat all cases alike."""
        return self.call(function, arguments)

    def load(self, entry: str, resolve: Callable[[str], Callable[..., Any]]) -> Callable[..., Any]:
        return resolve(entry)

    def accepts(self, case: Case) -> bool:
        """Whether a case from the store or from a repro command is one of this operator's."""
        return case.operator == self.name

    def decoy_image(self, case: CaseT, layout: Layout) -> Bytes:
        """Other inputs, on which a call gives other results but does no harm."""
        return canaries(layout.total)

    def may_refuse(self, case: CaseT) -> bool:
        """Whether raising an error is as good an answer as the result."""
        return False

    def bytes_moved(self, case: CaseT) -> int:
        return case.bytes_moved

    def bytes_returned(self, result: Any) -> int:
        """Those that `bytes_moved` cannot know of before the call."""
        return 0

    def timing_inputs(self, case: CaseT, layout: Layout) -> Iterator[tuple[int, Bytes]]:
        """The number of each array that is read, and bytes to repeat through its buffer."""
        image = self.initial_image(case, layout)
        for index in (*layout.with_role("in"), *layout.with_role("inout")):
            yield index, layout.buffer(image, layout.buffer_of[index])

    def values_alone(self, case: CaseT, fault: Fault) -> CaseT | None:
        """A case that fails only if the fault is one of values, and not of layout or size."""
        return None

    def single_values(self, alone: CaseT, fault: Fault) -> Iterable[CaseT]:
        """Versions of a failing case from `values_alone` that each repeat one value."""
        return ()

    def check_size(self, case: CaseT) -> None:
        """Raises InputError if the case is too large to run."""
        if any(array.end * array.itemsize > _MAX_ARRAY_BYTES for array in case.arrays):
            raise InputError(f"case {case.name!r} has an array of over 1 TiB")
        is_large = max(Layout(case).total, case.bytes_moved) > MAX_IMAGE_BYTES
        if is_large and (need := self.why_not_periodic(case)):
            raise InputError(f"case {case.name!r} is over {MAX_IMAGE_BYTES >> 30} GiB, {need}")

    def why_not_periodic(self, case: CaseT) -> str | None:
        """Only a case that repeats itself can be huge. The next method is for those."""
        return f"which is the limit for {self.name}"

    def huge_trial(self, case: CaseT) -> HugeTrial:
        raise NotImplementedError(f"{self.name} has no huge cases")

    def script_data(self, case: CaseT, layout: Layout) -> dict[str, str]:
        """Those parts of a script that need the user's reference, and so the subject's process."""
        return {}

    def repro_script(self, case: CaseT, subject: ScriptSubject) -> str:
        """A script that needs no copyhunt, for a bug report upstream."""
        raise InputError(f"{self.name} has no stand-alone script", "script")
