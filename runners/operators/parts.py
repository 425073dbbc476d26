"""The optional parts of an Operator. Each is a class to inherit from, beside it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, Generic, NamedTuple

from copyhunt.model.case import OperatorCase
from copyhunt.model.layout import Bytes, Layout, check_size
from copyhunt.model.report import Fault
from copyhunt.runners.operators.base import CaseT, Operator, Outcome
from copyhunt.runners.operators.repro_script import ScriptSubject


class Period(NamedTuple):
    """What one buffer of a huge case repeats, before the call and after it."""

    before: Bytes
    after: Bytes | None  # none if it is judged in another way


class HugeTrial(NamedTuple):
    periods: list[Period]  # one for each array
    wrong_element: Callable[[int, tuple[int, ...], str, str], Fault]  # array, index, wanted, got
    judge: Callable[[list[Any], Any], list[Fault]]  # from the arguments and what was returned


class WithReference(Operator[OperatorCase]):
    """What its function returns is judged, by a reference that runs in the subject's process.

    That is the user's code, so it may hang or crash, and its kernels compile as they go.
    """

    def decoy_image(self, case: OperatorCase, layout: Layout) -> Bytes:
        return self.initial_image(replace(case, seed=case.seed + 1), layout)

    def timing_inputs(self, case: OperatorCase, layout: Layout) -> Iterator[tuple[int, Bytes]]:
        image = self.initial_image(case, layout)
        for index in layout.with_role("in", "inout", "workspace"):
            yield index, layout.buffer(image, layout.buffer_of[index])

    def script_data(self, case: OperatorCase, layout: Layout) -> dict[str, str]:
        """Those parts of a stand-alone script that need the reference."""
        return {}


class WithScripts(ABC, Generic[CaseT]):
    @abstractmethod
    def repro_script(self, case: CaseT, subject: ScriptSubject) -> str:
        """A script that needs no copyhunt, for a bug report upstream."""


class WithHugeCases(ABC, Generic[CaseT]):
    """It can check a case that is too large to hold twice, if that case repeats itself."""

    @abstractmethod
    def why_not_periodic(self, case: CaseT) -> str | None: ...

    @abstractmethod
    def huge_trial(self, case: CaseT) -> HugeTrial: ...


class WithValueShrinking(ABC, Generic[CaseT]):
    """Each result depends on one input value, so a wrong one can shrink to that value."""

    @abstractmethod
    def values_alone(self, case: CaseT, fault: Fault) -> CaseT | None:
        """A case that fails only if the fault is one of values, and not of layout or size."""

    @abstractmethod
    def single_values(self, alone: CaseT, fault: Fault) -> Iterable[CaseT]:
        """Versions of a failing case from `values_alone` that each repeat one value."""


class WithRefusals(ABC, Generic[CaseT]):
    @abstractmethod
    def may_refuse(self, case: CaseT) -> bool:
        """Whether raising an error is as good an answer as the result."""


class WithReplay:
    """The subject may offer a second function, which prepares a call and returns its replay."""

    prepare: str | None  # as module:function


class WithPlainCalls:
    """It judges its function by further calls of it, which the subject's process lets it make."""

    plain_call: Callable[[OperatorCase, Bytes], Outcome]


class Family(ABC, Generic[CaseT]):
    """Its cases are those of many operators, which share code."""

    @abstractmethod
    def installed_members(self) -> dict[str, str]:
        """Describes each operator, by its name. It runs in the subject's process."""

    @abstractmethod
    def with_members(self, members: dict[str, str]) -> Operator[CaseT]:
        """The family that has the cases of those operators."""

    @abstractmethod
    def explains(self, smallest: CaseT, case: CaseT) -> bool:
        """Whether the wrong value of `smallest` accounts for that of `case`, even unshrunk."""


def may_refuse(operator: Operator[CaseT], case: CaseT) -> bool:
    return isinstance(operator, WithRefusals) and operator.may_refuse(case)


def check_fits(operator: Operator[CaseT], case: CaseT) -> None:
    """Raises InputError if the case is too large for the operator to run."""
    if isinstance(operator, WithHugeCases):
        check_size(case, operator.why_not_periodic)
    else:
        check_size(case, lambda _: f"which is the limit for {operator.name}")
