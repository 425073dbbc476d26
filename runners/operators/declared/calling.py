"""Passes a declaration's arguments to a function, each by position or by name as that needs."""

import inspect
import pkgutil
import sys
from ast import literal_eval
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from inspect import Parameter, Signature
from keyword import iskeyword
from typing import Any

from copyhunt.config.declaration import ArgumentSpec, Declaration
from copyhunt.model.case import OperatorCase
from copyhunt.model.dtypes import numpy_dtype
from copyhunt.runners.operators.base import Function
from copyhunt.runners.operators.errors import DeclarationError, is_machine_failure
from copyhunt.runners.operators.judging.inputs import Inputs

_BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_WIDENED = ("float16", "bfloat16", "float32")


class Callee:
    """It is called with all of the declaration's arguments by position, after `leading` others."""

    def __init__(self, function: Function, specs: Sequence[ArgumentSpec], leading: int = 0) -> None:
        self.function, self._signature = function, _signature_of(function)
        self.by_name = _passed_by_name(self._signature, specs, leading)
        self._names = [*[""] * leading, *(spec.name for spec in specs)]

    def __call__(self, *arguments: Any) -> Any:
        return self.bound(arguments)()

    def bound(self, arguments: Sequence[Any]) -> Callable[[], Any]:
        by_position, by_name = self._split(arguments)
        return partial(self.function, *by_position, **by_name)

    def why_no_fit(self) -> str | None:
        by_position, by_name = self._split(self._names)
        try:
            if self._signature:
                self._signature.bind(*by_position, **by_name)
        except TypeError as error:
            return f"{error}; its parameters are {self._signature}"
        return None

    def _split(self, arguments: Sequence[Any]) -> tuple[list[Any], dict[str, Any]]:
        named = list(zip(self._names, arguments, strict=True))
        by_position = [value for name, value in named if name not in self.by_name]
        return by_position, {name: value for name, value in named if name in self.by_name}


def entry_of(declaration: Declaration, function: Function) -> Callee:
    """It turns a declared exception into a refusal, and a call that does not fit into advice."""
    callee = Callee(function, declaration.args)
    misfit, is_compiled = callee.why_no_fit(), _signature_of(function) is None

    def guarded(*by_position: Any, **by_name: Any) -> Any:
        try:
            return function(*by_position, **by_name)
        except Exception as error:
            if any(_is_refusal(error, refusal) for refusal in declaration.refuses):
                raise NotImplementedError(f"{type(error).__name__}: {error}".strip(": ")) from error
            # A decorator can make a signature lie, so only a failed call confirms a misfit.
            if isinstance(error, TypeError) and (
                misfit or ("positional argument" in str(error) and is_compiled)
            ):
                problem = misfit or f"{error}; an argument with keyword = true is passed by name"
                raise DeclarationError(
                    f"{declaration.name}'s args do not fit {declaration.entry}: {problem}"
                ) from error
            raise

    if declaration.refuses or misfit or is_compiled:  # else its time is the function's alone
        callee.function = guarded
    return callee


def with_constants(
    case: OperatorCase, arguments: list[Any], library: str, inputs: Inputs
) -> list[Any]:
    """With the constants that `inputs` has replaced, and the library's dtypes for their names."""
    completed = []
    for argument, value in zip(case.arguments, arguments, strict=True):
        if argument.type == "float":
            value = float(value)
        elif argument.type == "literal":
            value = literal_eval(value)
        elif argument.type == "enum":
            value = pkgutil.resolve_name(value)
        elif argument.type == "dtype":
            name = "float64" if inputs.is_wide and value in _WIDENED else value
            value = getattr(sys.modules["torch"], name) if library == "torch" else numpy_dtype(name)
        completed.append(inputs.constants.get(argument.name, value))
    return completed


def _signature_of(function: Function) -> Signature | None:
    """None for a compiled function that shows none."""
    with suppress(AttributeError, RuntimeError):  # one of torch.ops
        schema = getattr(function, "default", function)._schema  # type: ignore[union-attr]
        return Signature(
            [_parameter_of(argument) for argument in schema.arguments],
            __validate_parameters__=False,
        )
    with suppress(TypeError, ValueError):
        return inspect.signature(function)
    return None


def _parameter_of(argument: Any) -> Parameter:
    kind = Parameter.KEYWORD_ONLY if argument.kwarg_only else Parameter.POSITIONAL_OR_KEYWORD
    name = f"{argument.name}_" if iskeyword(argument.name) else argument.name
    return Parameter(name, kind, default=None if argument.has_default_value() else Parameter.empty)


def _passed_by_name(
    signature: Signature | None, specs: Sequence[ArgumentSpec], leading: int
) -> list[str]:
    """Those that are keyword-only, and those whose parameter lies past one that is left out."""
    if signature is None:
        return [spec.name for spec in specs if spec.is_keyword]
    parameters, names = signature.parameters, []
    kinds = {each.kind for each in parameters.values()}
    unfilled = [each for each in parameters.values() if each.kind in _BY_POSITION][leading:]
    for spec in specs:
        own = parameters.get(spec.name)
        if own in unfilled and own is not None:
            skipped = unfilled[: unfilled.index(own)]
            can_skip = all(p.default is not Parameter.empty or p.name in names for p in skipped)
            is_wanted = spec.is_keyword or (bool(skipped) and can_skip)
            is_by_name = is_wanted and own.kind != Parameter.POSITIONAL_ONLY
        elif own is not None and own.kind == Parameter.KEYWORD_ONLY:
            is_by_name = True
        else:
            has_no_place = not unfilled and Parameter.VAR_POSITIONAL not in kinds
            is_by_name = Parameter.VAR_KEYWORD in kinds and (spec.is_keyword or has_no_place)
        if is_by_name:
            names.append(spec.name)
        else:
            del unfilled[:1]
    return names


def _is_refusal(error: Exception, refusal: str) -> bool:
    name, _, words = refusal.partition(":")
    is_of_kind = any(kind.__name__ == name for kind in type(error).__mro__)
    return is_of_kind and words.strip() in str(error) and not is_machine_failure(error)
