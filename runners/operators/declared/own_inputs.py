"""Lets a declaration's `inputs` function replace some of a case's generated arguments."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from copyhunt.model.case import Argument, Array, OperatorCase
from copyhunt.model.dtypes import numpy_dtype
from copyhunt.runners.operators.conversion import on_host
from copyhunt.runners.operators.declared.calling import with_constants
from copyhunt.runners.operators.declared.check_function import CheckFunction, copy_in
from copyhunt.runners.operators.errors import UndefinedCaseError
from copyhunt.runners.operators.judging.inputs import Inputs, Values

_STREAM = 1 << 17  # no argument has this position, so their seeds differ


def with_own_inputs(maker: CheckFunction, case: OperatorCase, inputs: Inputs) -> Inputs:
    names = [argument.name for argument in case.arguments]

    def make(library: str) -> Any:
        copies = [copy_in(library, "cpu", array) for array in inputs.arrays]
        arguments = with_constants(case, case.bind(copies), library, inputs)
        random = np.random.default_rng([case.seed, _STREAM, case.bytes_moved])
        with _seeded_globally(random):
            return maker.function(random, **dict(zip(names, arguments, strict=True)))

    replaced = maker.in_either_library(case, make)
    if not isinstance(replaced, dict):
        raise maker.mistake("must return a dictionary of the arguments that it replaces")
    if unknown := replaced.keys() - set(names):
        raise maker.mistake(f"returned {min(map(repr, unknown))}, which is no argument")
    arrays, constants = [], {}
    for argument, generated in zip(case.arguments, case.bind(inputs.arrays), strict=True):
        value = on_host(replaced.get(argument.name, generated))
        if argument.arrays:
            values = list(value) if argument.is_list else [value]
            if len(values) != len(argument.arrays):
                raise maker.mistake(f"changed the length of {argument.name}")
            arrays += [
                _fitted(maker, argument, *each)
                for each in zip(argument.arrays, values, strict=True)
            ]
        elif argument.name in replaced and argument.constant is not None and not argument.type:
            is_number = isinstance(value, np.ndarray | np.generic)
            constants[argument.name] = value.tolist() if is_number else value
    return Inputs(arrays, {}, constants)


@contextmanager
def _seeded_globally(random: np.random.Generator) -> Iterator[None]:
    """A case's inputs are made more than once, and must not differ if torch.randperm made them."""
    seed, state = int(random.integers(1 << 31)), np.random.get_state()
    np.random.seed(seed)
    torch = sys.modules.get("torch")
    try:
        with torch.random.fork_rng(devices=[]) if torch else nullcontext():
            if torch:
                torch.default_generator.manual_seed(seed)
            yield
    finally:
        np.random.set_state(state)


def _fitted(maker: CheckFunction, argument: Argument, array: Array, value: Any) -> Values:
    if np.shape(value) != array.shape or value is None:
        raise maker.mistake(
            f"gave {argument.name} the shape {list(np.shape(value))}, "
            f"where the declaration says {list(array.shape)}"
        )
    values: Values = np.array(value, order="C").astype(numpy_dtype(array.dtype), copy=False)
    is_broadcast = array.strides and array.strides[0] == 0
    if is_broadcast and values.tobytes() != values[:1].tobytes() * len(values):
        raise UndefinedCaseError(f"`inputs` gives {argument.name} rows that cannot be broadcast")
    return values
