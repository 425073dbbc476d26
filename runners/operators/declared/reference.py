"""Runs a declaration's reference, `inputs` and `judge` on copies of a case's values."""

import traceback
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from copyhunt.config.declaration import Declaration
from copyhunt.model.case import OperatorCase
from copyhunt.runners.operators.conversion import (
    field_names,
    leaves,
    on_host,
    to_torch,
    with_each_leaf,
)
from copyhunt.runners.operators.declared.calling import Callee, with_constants
from copyhunt.runners.operators.declared.check_function import (
    CheckFunction,
    copy_in,
    making_tensors_on,
)
from copyhunt.runners.operators.declared.gradients import (
    BothPasses,
    differentiated_names,
    upstream_values,
)
from copyhunt.runners.operators.declared.own_inputs import with_own_inputs
from copyhunt.runners.operators.declared.variant import variant_of
from copyhunt.runners.operators.errors import DeclarationError
from copyhunt.runners.operators.judging.inputs import Inputs, input_values
from copyhunt.runners.operators.judging.results import RESULT, Label, Results
from copyhunt.runners.operators.judging.similar_values import similar_values

_SCREENING_DEVICE = "cuda"  # on the host, NumPy is as quick


class ModuleFiles(NamedTuple):
    """The folders that have the text of a declaration's modules."""

    checks: Path | None = None
    adapters: Path | None = None


class Reference:
    """It belongs to the subject's process, where the array libraries are."""

    def __init__(
        self, declaration: Declaration, library: str, on_gpu: bool, texts: Path | None = None
    ) -> None:
        self.declaration = declaration
        self.took_numpy = False  # in its latest run
        self.result_fields: tuple[str, ...] = ()  # likewise, if what it returned has names
        self._device = "cuda" if on_gpu and library == "torch" else "cpu"
        self._reference, self._inputs, self._judge = (
            CheckFunction(declaration, key, library, texts)
            for key in ("reference", "inputs", "judge")
        )
        self._latest_inputs: tuple[OperatorCase, Inputs] | None = None

    def mistake(self, problem: str) -> DeclarationError:
        return self._main.mistake(problem)

    @property
    def _main(self) -> CheckFunction:
        return self._reference if self.declaration.reference else self._judge

    def load(self) -> None:
        """Its module may set the library up, so it is loaded even where no value is judged."""
        with suppress(DeclarationError):
            _ = self.declaration.checks and self._main.function

    def inputs_for(self, case: OperatorCase) -> Inputs:
        if self._latest_inputs and self._latest_inputs[0] == case:  # a check makes many calls
            return self._latest_inputs[1]
        if self.declaration.recording:
            return Inputs(similar_values(self.declaration.recording.calls[0], case.seed), {})
        sizes = variant_of(self.declaration, case).sizes
        inputs = Inputs(input_values(self.declaration, case, sizes), {})
        if self.declaration.inputs:
            self._latest_inputs = case, (inputs := self.with_own_inputs(case, inputs))
        return inputs

    def with_own_inputs(self, case: OperatorCase, inputs: Inputs) -> Inputs:
        return with_own_inputs(self._inputs, case, inputs)

    def run(self, case: OperatorCase, inputs: Inputs) -> Results:
        """Raises UndefinedCaseError or DeclarationError, and nothing of the reference's own."""

        def run_in(library: str) -> Results:
            self.took_numpy = library == "numpy"
            copies = [copy_in(library, self._device, array) for array in inputs.arrays]
            results = self._call(library, case, inputs, copies)
            return {label: on_host(value) for label, value in results.items()}

        return self._reference.in_either_library(case, run_in)

    def run_on_device(self, case: OperatorCase, inputs: Inputs, *, is_wide: bool) -> Results | None:
        """Its results stay tensors. None if it cannot be run so, and `run` then says why."""
        with suppress(Exception, SystemExit):
            if self._device == _SCREENING_DEVICE and self._reference.libraries(case)[0] == "torch":
                tensors = [to_torch(array, self._device) for array in inputs.arrays]
                if is_wide:
                    tensors = [t.double() if t.is_floating_point() else t for t in tensors]
                if not any(tensor.is_complex() for tensor in tensors):
                    results = self._call("torch", case, inputs._replace(is_wide=is_wide), tensors)
                    return {label: value.detach() for label, value in results.items()}
        return None

    def objection(
        self, case: OperatorCase, inputs: Inputs, returned: Any, after: list[Any]
    ) -> str | None:
        """What the `judge` says against a call's results. `after` has its arguments."""
        judge = Callee(self._judge.function, self.declaration.args, leading=1)

        def ask(library: str) -> str | None:
            copy = partial(copy_in, library, self._device)
            results, arguments = _for_the_judge(self.declaration, case, inputs, returned, after)
            arguments = with_constants(case, with_each_leaf(arguments, copy), library, inputs)
            try:
                with making_tensors_on(library, self._device):
                    judge(with_each_leaf(results, copy), *arguments)
            except AssertionError as error:
                return " ".join(str(error).split())[:300] or _failed_line(error)
            return None

        return self._judge.in_either_library(case, ask)

    def way_to_call_the_judge(self, case: OperatorCase, inputs: Inputs) -> tuple[str, list[str]]:
        """The library whose arrays it takes, and the arguments that it takes by name."""
        judge = Callee(self._judge.function, self.declaration.args, leading=1)
        return self._judge.libraries(case)[0], judge.by_name

    @cached_property
    def _callee(self) -> Callee:
        return Callee(self._reference.function, self.declaration.args)

    def _call(self, library: str, case: OperatorCase, inputs: Inputs, arrays: list[Any]) -> Results:
        def upstream(position: int, result: Any) -> Any:
            if position not in inputs.upstream:
                values = upstream_values(case.seed, position, tuple(result.shape), result.dtype)
                inputs.upstream[position] = values
            return to_torch(inputs.upstream[position], result.device).to(result.dtype)

        def call(*given: Any) -> Any:
            returned = self._callee(*given)
            self.result_fields = field_names(returned)
            return returned

        arguments = with_constants(case, _unshared(case, case.bind(arrays)), library, inputs)
        with making_tensors_on(library, self._device):
            if case.backward:
                names = differentiated_names(self.declaration, case)
                returned = BothPasses(call, arguments, names, upstream)()
            else:
                returned = call(*arguments)
        results = results_of(self.declaration, case, arguments, returned)
        written = {id(value) for label, value in results.items() if label.name != RESULT}
        return {
            # An argument that is also returned is judged once, as the argument.
            label: None if label.name == RESULT and id(value) in written else value
            for label, value in results.items()
        }


def results_of(
    declaration: Declaration,
    case: OperatorCase,
    arguments: list[Any],
    returned: Any,
    order: tuple[str, ...] = (),
) -> Results:
    """`arguments` are as the call has left them. `order` is that of the reference's fields."""
    named = dict(returned) if case.backward else {RESULT: returned}
    named |= _written(declaration, arguments)
    results: Results = {}
    for name, value in named.items():
        items = leaves(value, order)
        results |= {Label(name, at, len(items) > 1): item for at, item in enumerate(items)}
    return results


def _written(declaration: Declaration, arguments: list[Any]) -> dict[str, Any]:
    outputs = {spec.name for spec in declaration.arrays if spec.role in ("out", "inout")}
    named = zip(declaration.args, arguments, strict=True)
    return {spec.name: value for spec, value in named if spec.name in outputs and value is not None}


def _unshared(case: OperatorCase, arguments: list[Any]) -> list[Any]:
    """A call on shared arrays must give what one on separate arrays does."""

    def copied(array: Any) -> Any:
        return array.copy() if isinstance(array, np.ndarray) else array.clone()

    named = zip(case.arguments, arguments, strict=True)
    return [with_each_leaf(value, copied) if each.same_as else value for each, value in named]


def _for_the_judge(
    declaration: Declaration, case: OperatorCase, inputs: Inputs, returned: Any, after: list[Any]
) -> tuple[Any, list[Any]]:
    """If the call returns nothing, its results are what it wrote."""
    written, results = _written(declaration, after), returned
    if case.backward:
        results = returned[RESULT] if len(returned[RESULT]) > 1 else returned[RESULT][0]
    as_left = {spec.name for spec in declaration.arrays if spec.role == "out"}
    if results is None:
        results = tuple(written.values()) if len(written) != 1 else next(iter(written.values()))
    else:
        as_left |= written.keys()
    named = zip(case.arguments, case.bind(inputs.arrays), after, strict=True)
    return results, [left if each.name in as_left else given for each, given, left in named]


def _failed_line(error: AssertionError) -> str:
    return traceback.extract_tb(error.__traceback__)[-1].line or "an assertion failed"
