"""The whole family as one Operator, so that its overloads share processes and findings."""

from collections.abc import Callable, Iterator
from typing import Any

from copyhunt.model.case import Case, OperatorCase
from copyhunt.model.layout import Bytes, Layout
from copyhunt.model.report import Fault
from copyhunt.runners.operators.base import Trial
from copyhunt.runners.operators.errors import is_machine_failure
from copyhunt.runners.operators.foreach.calls import Calls
from copyhunt.runners.operators.foreach.cases import generate_cases
from copyhunt.runners.operators.foreach.causes import traits, trigger
from copyhunt.runners.operators.foreach.editing import lists_of
from copyhunt.runners.operators.foreach.loop import Loop, LoopRefusesError, values_of
from copyhunt.runners.operators.foreach.overloads import installed_schemas, parse_overload
from copyhunt.runners.operators.foreach.repro_script import repro_script, script_data
from copyhunt.runners.operators.foreach.simpler_cases import simpler_cases
from copyhunt.runners.operators.foreach.trial import make_trial
from copyhunt.runners.operators.judging.images import image_of
from copyhunt.runners.operators.parts import Family, WithReference, WithScripts
from copyhunt.runners.operators.repro_script import ScriptSubject

FAMILY = "torch-foreach"  # as a built-in subject


class ForeachFamily(WithReference, Family[OperatorCase], WithScripts[OperatorCase]):
    name = FAMILY
    entry = f"{Calls.__module__}:{Calls.__name__}"

    def __init__(self, *, on_gpu: bool, schemas: dict[str, str] | None = None) -> None:
        self._on_gpu, self._device = on_gpu, "cuda" if on_gpu else "cpu"
        self._overloads = [parse_overload(*each) for each in (schemas or {}).items()]

    def installed_members(self) -> dict[str, str]:
        return installed_schemas()

    def with_members(self, members: dict[str, str]) -> "ForeachFamily":
        return ForeachFamily(on_gpu=self._on_gpu, schemas=members)

    def cases(self, suite: str, seed: int, *, on_gpu: bool) -> Iterator[OperatorCase]:
        return generate_cases(self._overloads, suite, on_gpu=on_gpu)

    def accepts(self, case: Case) -> bool:
        """Only the subject's process knows whether its PyTorch has the overload."""
        return isinstance(case, OperatorCase) and bool(lists_of(case)) and not case.backward

    def work(
        self, case: OperatorCase, function: Callable[..., Any], arguments: list[Any]
    ) -> Callable[[], Any]:
        list_form = function(case).list_form(arguments)

        def call_or_refuse() -> Any:
            try:
                return list_form()
            except Exception as error:
                if not is_machine_failure(error) and self._loop_refuses(case):
                    raise NotImplementedError("the loop refuses it too") from error
                raise

        return call_or_refuse

    def initial_image(self, case: OperatorCase, layout: Layout) -> Bytes:
        return image_of(layout, values_of(case))

    def trial(self, case: OperatorCase, layout: Layout) -> Trial:
        return make_trial(case, layout, self._device)

    def simpler_cases(
        self, case: OperatorCase, fault: Fault, *, vary_dtypes: bool
    ) -> Iterator[OperatorCase]:
        return simpler_cases(case, self._overloads, vary_dtypes=vary_dtypes)

    def identity(self, smallest: OperatorCase) -> tuple[object, ...]:
        return self.name, sorted(trigger(smallest))

    def explains(self, smallest: OperatorCase, case: OperatorCase) -> bool:
        return trigger(smallest) <= traits(case)

    def script_data(self, case: OperatorCase, layout: Layout) -> dict[str, str]:
        return script_data(Loop(case, self._device), layout)

    def repro_script(self, case: OperatorCase, subject: ScriptSubject) -> str:
        return repro_script(case, subject)

    def _loop_refuses(self, case: OperatorCase) -> bool:
        try:
            Loop(case, self._device).results()
        except LoopRefusesError:
            return True
        return False
