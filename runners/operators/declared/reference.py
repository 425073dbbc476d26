"""Runs a declaration's reference on copies of a case's values."""

import sys
from contextlib import nullcontext, suppress
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from copyhunt.config.declaration import Declaration
from copyhunt.model.case import OperatorCase
from copyhunt.runners.operators.base import Function
from copyhunt.runners.operators.conversion import is_tensor, leaves, on_host, to_torch
from copyhunt.runners.operators.declared.gradients import (
    BothPasses,
    differentiated_names,
    upstream_values,
)
from copyhunt.runners.operators.declared.modules import load_reference
from copyhunt.runners.operators.errors import DeclarationError, UndefinedCaseError, is_out_of_memory
from copyhunt.runners.operators.judging.inputs import Inputs
from copyhunt.runners.operators.judging.results import RESULT, Label, Results

_SCREENING_DEVICE = "cuda"  # on the host, NumPy is as quick


class ModuleFiles(NamedTuple):
    """Where the text of a declaration's modules lies."""

    reference: Path | None = None
    adapters: Path | None = None  # a folder


class Reference:
    """It belongs to the subject's process, where the array libraries are."""

    def __init__(
        self, declaration: Declaration, library: str, on_gpu: bool, file: Path | None = None
    ) -> None:
        self.declaration, self._file = declaration, file
        self.took_numpy = False  # in its latest run
        self._library, self._device = library, "cuda" if on_gpu and library == "torch" else "cpu"

    def run(self, case: OperatorCase, inputs: Inputs) -> Results:
        """Raises UndefinedCaseError or DeclarationError, and nothing of the reference's own."""
        errors: list[BaseException] = []
        for library in self._libraries(case):
            try:
                return self._run_with(library, case, inputs)
            except (Exception, SystemExit) as error:
                errors.append(error)
        if is_out_of_memory(errors[0]):
            raise UndefinedCaseError("the reference needs more memory than is free")
        if not all(array.elements for array in case.arrays):
            raise UndefinedCaseError("the reference has no result for an empty array")
        raise self.mistake("raised", errors[0]) from errors[0]

    def run_on_device(self, case: OperatorCase, inputs: Inputs, *, is_wide: bool) -> Results | None:
        """Its results stay tensors. None if it cannot be run so, and `run` then says why."""
        with suppress(Exception, SystemExit):
            if self._device == _SCREENING_DEVICE and self._libraries(case)[0] == "torch":
                tensors = [to_torch(array, self._device) for array in inputs.arrays]
                if is_wide:
                    tensors = [t.double() if t.is_floating_point() else t for t in tensors]
                if not any(tensor.is_complex() for tensor in tensors):
                    results = self._call("torch", case, inputs, case.bind(tensors))
                    return {label: value.detach() for label, value in results.items()}
        return None

    def load(self) -> None:
        """Its module may set the library up, so it is loaded even where no value is judged."""
        with suppress(DeclarationError):
            _ = self.function

    def mistake(self, problem: str, error: BaseException | None = None) -> DeclarationError:
        if error:
            summary = next(iter(str(error).strip().splitlines()), "")
            problem = f"{problem} {type(error).__name__}: {summary}"
        declaration = self.declaration
        return DeclarationError(f"{declaration.name}'s reference {declaration.reference} {problem}")

    @cached_property
    def function(self) -> Function:
        try:
            return load_reference(self.declaration.reference, self._file)
        except (Exception, SystemExit) as error:
            raise self.mistake("cannot be imported:", error) from error

    def _libraries(self, case: OperatorCase) -> list[str]:
        """The likelier one first. The same method can mean two things, as var() does."""
        named = _libraries_named_by(self.function)
        if case.backward:
            return ["torch"]
        if "torch" not in sys.modules:
            return ["numpy"]
        prefers_torch = "torch" in named if named else self._library == "torch"
        return ["torch", "numpy"] if prefers_torch else ["numpy", "torch"]

    def _run_with(self, library: str, case: OperatorCase, inputs: Inputs) -> Results:
        self.took_numpy = library == "numpy"
        if self.took_numpy:
            arguments = case.bind([array.copy() for array in inputs.arrays])
        else:
            arguments = case.bind([to_torch(array, self._device) for array in inputs.arrays])
        results = self._call(library, case, inputs, arguments)
        return {label: _as_array(value) for label, value in results.items()}

    def _call(
        self, library: str, case: OperatorCase, inputs: Inputs, arguments: list[Any]
    ) -> Results:
        def upstream(position: int, result: Any) -> Any:
            if position not in inputs.upstream:
                values = upstream_values(case.seed, position, tuple(result.shape), result.dtype)
                inputs.upstream[position] = values
            return to_torch(inputs.upstream[position], result.device).to(result.dtype)

        # Tensors that the reference makes for itself then lie beside its arguments.
        is_on_gpu = library == "torch" and self._device == "cuda"
        with (
            sys.modules["torch"].device("cuda") if is_on_gpu else nullcontext(),
            np.errstate(all="ignore"),
        ):
            if case.backward:
                names = differentiated_names(self.declaration, case)
                returned = BothPasses(self.function, arguments, names, upstream)()
            else:
                returned = self.function(*arguments)
        results = results_of(self.declaration, case, arguments, returned)
        written = {id(value) for label, value in results.items() if label.name != "result"}
        return {
            # An argument that is also returned is judged once, as the argument.
            label: None if label.name == "result" and id(value) in written else value
            for label, value in results.items()
        }


def _as_array(value: Any) -> Any:
    return on_host(value) if is_tensor(value) else value


def _libraries_named_by(function: Function) -> set[str]:
    """In its own code if that names any, or else in its module."""
    code, namespace = getattr(function, "__code__", None), getattr(function, "__globals__", {})
    if code is None:
        return _libraries_among([function])
    own = _libraries_among([namespace.get(name) for name in code.co_names])
    return own or _libraries_among(list(namespace.values()))


def _libraries_among(objects: list[Any]) -> set[str]:
    names = (
        each.__name__ if isinstance(each, ModuleType) else getattr(each, "__module__", None)
        for each in objects
    )
    return {str(name).partition(".")[0] for name in names} & {"numpy", "torch"}


def results_of(
    declaration: Declaration, case: OperatorCase, arguments: list[Any], returned: Any
) -> Results:
    """`arguments` are as the call has left them."""
    named = dict(returned) if case.backward else {RESULT: returned}
    for argument, value in zip(case.arguments, arguments, strict=True):
        if argument.role != "in" and argument.name not in declaration.overwrites:
            named[argument.name] = value
    results: Results = {}
    for name, value in named.items():
        items = leaves(value)
        results |= {Label(name, at, len(items) > 1): item for at, item in enumerate(items)}
    return results
