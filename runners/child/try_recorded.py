"""Makes recorded calls again in the working tree, to see which of them can be made so.

The channel is a file with the operators to try. Each answer is added to a file beside it at once,
so that a call which ends the process shows by being the first that has none.
"""

import gc
import importlib
import json
import pickle
import pkgutil
import sys
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from copyhunt.config.declaration import Declaration
from copyhunt.config.recorded_calls import CallsFile, RecordedCall
from copyhunt.model.layout import Layout
from copyhunt.runners.child.arrays import arrays_for
from copyhunt.runners.child.protocol import Library
from copyhunt.runners.operators.conversion import on_host, to_torch
from copyhunt.runners.operators.declared.reference import results_of
from copyhunt.runners.operators.errors import is_machine_failure
from copyhunt.runners.operators.judging.randomness import differ_widely
from copyhunt.runners.operators.judging.results import Results
from copyhunt.runners.operators.recorded.cases import build, declaration_of
from copyhunt.runners.operators.recorded.operator import RecordedOperator
from copyhunt.runners.operators.recorded.verdict import only_numbers
from copyhunt.support.plain import to_plain


@dataclass(frozen=True)
class Request:
    operators: list[Declaration]  # each has one call
    library: Library
    on_gpu: bool
    path: list[str]


@dataclass(frozen=True)
class Tried:
    call: RecordedCall | None = None  # with its outputs told from its inputs
    is_random: bool = False
    problem: str | None = None


def main(channel: str) -> None:
    request: Request = pickle.loads(Path(channel).read_bytes())
    sys.path[:0] = request.path
    warnings.simplefilter("ignore")
    importlib.import_module(request.library)
    gc.enable()
    for declaration in request.operators:
        is_ruined = False
        try:
            tried = _Trial(declaration, request).result()
        except (Exception, SystemExit) as error:
            summary = next(iter(str(error).strip().splitlines()), "")
            tried = Tried(
                problem=f"with similar values it raises {type(error).__name__}: {summary}"[:300]
            )
            is_ruined = is_machine_failure(error)
        with open(f"{channel}.answers", "a") as answers:
            print(json.dumps(to_plain(tried, omit_defaults=True)), file=answers)
        if is_ruined:
            return


class _Trial:
    def __init__(self, declaration: Declaration, request: Request) -> None:
        assert declaration.recording is not None
        self._declaration, self._request = declaration, request
        self._call, self._imports = declaration.recording.calls[0], declaration.recording.imports

    def result(self) -> Tried:
        call, first = self._call, self._results(self._call)
        if all(each is None for each in first.values()):
            return Tried(problem="it returns no array or number, and changes no argument")
        is_random = any(differ_widely(first, self._results(call)) for _ in range(3))
        for position, argument in enumerate(call.arguments):
            if argument.role == "inout" and not (argument.has_gradient or is_random):
                call = self._as_output_if_unread(call, position, first)
        if call.has_gradients:
            try:
                self._results(call, backward=True)
            except Exception as error:
                if is_machine_failure(error):
                    raise
                call = RecordedCall(tuple(replace(a, has_gradient=False) for a in call.arguments))
        return Tried(call, is_random)

    def _as_output_if_unread(
        self, call: RecordedCall, position: int, first: Results
    ) -> RecordedCall:
        """Other integers could be out of range as indices, so only a float is tried with NaN."""
        argument = call.arguments[position]
        if not all("float" in each.dtype for each in argument.arrays):
            return call
        arrays = tuple(replace(each, values=None, like=None) for each in argument.arrays)
        arguments = list(call.arguments)
        arguments[position] = replace(argument, arrays=arrays, role="out")
        try:
            results = self._results(other := RecordedCall(tuple(arguments)))
        except Exception as error:
            if is_machine_failure(error):
                raise
            return call
        is_same = all(np.array_equal(_numbers(v), _numbers(results[k])) for k, v in first.items())
        return other if is_same else call

    def _results(self, call: RecordedCall, *, backward: bool = False) -> Results:
        library, on_gpu = self._request.library, self._request.on_gpu
        declaration = replace(self._declaration, recording=CallsFile((call,), self._imports))
        operator = RecordedOperator(declaration, library, on_gpu=on_gpu)
        function, case = (
            operator.load(pkgutil.resolve_name),
            build(declaration, call, backward=backward),
        )
        layout, arrays = Layout(case), arrays_for(library, on_gpu)
        image = operator.initial_image(case, layout)
        _memory, address = self._on_device(image)
        arguments = arrays.arguments(layout, layout.addresses(address))
        with arrays.poisoning(byte=0), np.errstate(all="ignore"):
            returned = on_host(operator.work(case, function, arguments)())
        declared = declaration_of(declaration, call)
        return only_numbers(results_of(declared, case, on_host(arguments), returned))

    def _on_device(self, image: Any) -> tuple[Any, int]:
        """What holds the memory, and its address."""
        if not self._request.on_gpu:
            return image, image.ctypes.data
        if self._request.library == "torch":
            return (tensor := to_torch(image, "cuda")), tensor.data_ptr()
        return (array := sys.modules["cupy"].asarray(image)), array.data.ptr


def _numbers(value: Any) -> Any:
    is_float = isinstance(value, np.ndarray) and value.dtype.kind in "fV"
    return value.astype(float) if is_float else value
