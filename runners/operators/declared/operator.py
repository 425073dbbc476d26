"""A declared operator behind the Operator protocol."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from copyhunt.config.declaration import Declaration
from copyhunt.model.case import Case, OperatorCase
from copyhunt.model.layout import MAX_IMAGE_BYTES, Bytes, Layout, is_huge
from copyhunt.model.report import Fault
from copyhunt.runners.operators.base import Function, Trial
from copyhunt.runners.operators.declared.bases_reference import BaseProcess, BasesReference
from copyhunt.runners.operators.declared.calling import Callee, entry_of, with_constants
from copyhunt.runners.operators.declared.cases import generate_cases
from copyhunt.runners.operators.declared.gradients import (
    BothPasses,
    differentiated_names,
    import_for_backward,
    seeded_upstream,
)
from copyhunt.runners.operators.declared.huge import HugeCase, can_repeat
from copyhunt.runners.operators.declared.modules import load_entry
from copyhunt.runners.operators.declared.reference import ModuleFiles, Reference, results_of
from copyhunt.runners.operators.declared.repro_script import repro_script, script_data
from copyhunt.runners.operators.declared.simpler_cases import simpler_cases
from copyhunt.runners.operators.declared.trial import Verdict, with_advice
from copyhunt.runners.operators.declared.variant import build, is_valid, variant_of
from copyhunt.runners.operators.judging.bounds import with_floats_changed
from copyhunt.runners.operators.judging.images import changed_input, image_of
from copyhunt.runners.operators.judging.inputs import Inputs
from copyhunt.runners.operators.parts import HugeTrial, WithHugeCases, WithReference, WithScripts
from copyhunt.runners.operators.repro_script import ScriptSubject

_VECTOR_BYTES = 16


class DeclaredOperator(WithReference, WithHugeCases[OperatorCase], WithScripts[OperatorCase]):
    def __init__(
        self,
        declaration: Declaration,
        library: str,
        *,
        on_gpu: bool,
        files: ModuleFiles = ModuleFiles(),
    ) -> None:
        self.declaration, self.name, self.entry = declaration, declaration.name, declaration.entry
        self._library, self._on_gpu, self.files = library, on_gpu, files
        self.base: BaseProcess | None = None  # if the reference has to run there
        if any("unaligned" not in spec.layouts for spec in declaration.arrays):
            self.alignment = _VECTOR_BYTES

    def cases(self, suite: str, seed: int, *, on_gpu: bool) -> list[OperatorCase]:
        return generate_cases(self.declaration, suite, seed, on_gpu=on_gpu).cases

    def too_large(self, suite: str, seed: int, *, on_gpu: bool) -> list[OperatorCase]:
        return generate_cases(self.declaration, suite, seed, on_gpu=on_gpu).too_large

    def accepts(self, case: Case) -> bool:
        """A stored case may be of a declaration that has changed since."""
        if not isinstance(case, OperatorCase) or case.operator != self.name:
            return False
        variant = variant_of(self.declaration, case)
        earlier = case.earlier_case
        if not is_valid(self.declaration, variant) or (earlier and not self.accepts(earlier)):
            return False
        return build(self.declaration, variant).arguments == case.arguments

    def load(self, resolve: Callable[[str], Function]) -> Callee:
        function = load_entry(self.entry, self.files.adapters, resolve)
        self.reference.load()
        if self.declaration.gradients:
            import_for_backward()
        self._entry = entry_of(self.declaration, function)
        return self._entry

    def work(
        self, case: OperatorCase, function: Function, arguments: list[Any]
    ) -> Callable[[], Any]:
        assert isinstance(function, Callee)
        inputs = self.reference.inputs_for(case) if self.declaration.inputs else Inputs([], {})
        arguments = with_constants(case, arguments, self._library, inputs)
        if not case.backward:
            return function.bound(arguments)
        if case.bytes_moved > MAX_IMAGE_BYTES:
            upstream = HugeCase(self.declaration, case).upstream()
        else:
            upstream = seeded_upstream(case.seed)
        names = differentiated_names(self.declaration, case)
        return BothPasses(function, arguments, names, upstream, self.reference.result_fields)

    def initial_image(self, case: OperatorCase, layout: Layout) -> Bytes:
        return image_of(layout, self.reference.inputs_for(case).arrays)

    def decoy_image(self, case: OperatorCase, layout: Layout) -> Bytes:
        """Other values would not suit a number that `inputs` has worked out from the case's own."""
        if self.declaration.inputs and self.reference.inputs_for(case).constants:
            own = self.reference.inputs_for(case)
            return image_of(
                layout, with_floats_changed(own, lambda v: (v / 2).astype(v.dtype)).arrays
            )
        return super().decoy_image(case, layout)

    def trial(self, case: OperatorCase, layout: Layout) -> Trial:
        return self._verdict(case, layout).trial

    def huge_trial(self, case: OperatorCase) -> HugeTrial:
        huge = HugeCase(self.declaration, case)
        first_fault = huge.judge(self.reference)

        def judge(arguments: list[Any], returned: Any) -> list[Fault]:
            fault = first_fault(
                results_of(
                    self.declaration, case, arguments, returned, self.reference.result_fields
                )
            )
            return [fault] if fault else []

        return HugeTrial(huge.periods(), lambda *at: with_advice(changed_input(case, *at)), judge)

    def why_not_periodic(self, case: OperatorCase) -> str | None:
        if not case.timed and can_repeat(self.declaration, variant_of(self.declaration, case)):
            return None
        return f"which is the limit for {self.name}"

    def simpler_cases(
        self, case: OperatorCase, fault: Fault, *, vary_dtypes: bool
    ) -> Iterator[OperatorCase]:
        return simpler_cases(self.declaration, case, vary_dtypes=vary_dtypes)

    def identity(self, smallest: OperatorCase) -> tuple[object, ...]:
        variant = variant_of(self.declaration, smallest)
        not_given = [spec.name for spec in self.declaration.arrays if not variant.gives(spec)]
        return (
            self.name,
            variant.backward,
            sorted(variant.dtypes.values()),
            sorted(variant.patterns),
            sorted({how == "unaligned" for how in variant.arrangements.values()}),
            all(array.elements for array in smallest.arrays),
            is_huge(smallest),
            *not_given,
            *(["again"] if smallest.earlier_calls else []),
        )

    def script_data(self, case: OperatorCase, layout: Layout) -> dict[str, str]:
        return script_data(self, self._verdict(case, layout), self._entry, case)

    def repro_script(self, case: OperatorCase, subject: ScriptSubject) -> str:
        return repro_script(self.declaration, case, subject)

    def _verdict(self, case: OperatorCase, layout: Layout) -> Verdict:
        return Verdict(self.reference, case, layout)

    @cached_property
    def reference(self) -> Reference:
        if self.base:
            return BasesReference(self.declaration, self._library, self.files.checks, self.base)
        return Reference(self.declaration, self._library, self._on_gpu, self.files.checks)
