"""An overload's list form and its single-tensor operation, in the subject's process."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from itertools import cycle, islice
from operator import attrgetter
from typing import Any

import numpy as np

from copyhunt.model.case import Argument, OperatorCase
from copyhunt.runners.operators.errors import UndefinedCaseError
from copyhunt.runners.operators.foreach import scalars
from copyhunt.runners.operators.foreach.editing import lists_of
from copyhunt.runners.operators.foreach.overloads import (
    PREFIX,
    SCALAR_KINDS,
    Parameter,
    installed_schemas,
    parse_overload,
)

LISTED_KINDS = ("tensors", "scalars", "packed_scalars")  # those with an item for each position

# Where the single-tensor operation has another name. `maximum` takes no scalar and has no in-place
# form, so PyTorch defines its list form by `clamp_min`.
_RENAMED = {
    "maximum": "clamp_min",
    "minimum": "clamp_max",
    "norm": "linalg.vector_norm",
    "powsum": "linalg._powsum",
}
_SCALED_OPERATIONS = ("addcmul", "addcdiv")  # whose scalar is `value`, by any name in the list form


class Calls:
    """Names are paths from `torch`. Raises UndefinedCaseError for a case that cannot be called."""

    def __init__(self, case: OperatorCase) -> None:
        self._torch, schema = sys.modules["torch"], installed_schemas().get(case.operator)
        if schema is None:
            raise UndefinedCaseError(f"this PyTorch has no {PREFIX}{case.operator}")
        self.overload = parse_overload(case.operator, schema)
        self.parameters = self.overload.parameters
        if self.overload.unknown_types or not self.overload.named("tensors"):
            raise UndefinedCaseError(f"copyhunt cannot make the arguments of {schema}")
        if list(map(_form_of_argument, case.arguments)) != list(map(_form, self.parameters)):
            raise UndefinedCaseError(f"the case does not fit {schema}")
        self.count = len(lists_of(case)[0].arrays)
        try:
            self.constants = {
                parameter.name: self._constant(parameter, argument)
                for parameter, argument in zip(self.parameters, case.arguments, strict=True)
                if not (argument.is_list or argument.arrays)
            }
        except ValueError as error:
            raise UndefinedCaseError(f"the case has a bad constant: {error}") from error

    @cached_property
    def list_name(self) -> str:
        """As users call it, unless it has no binding of its own."""
        function, _, overload = self.overload.name.partition(".")
        return self._first_of(
            PREFIX + function, f"ops.aten.{PREFIX}{function}.{overload or 'default'}"
        )

    @cached_property
    def single_name(self) -> str:
        """The loop works on copies, so an in-place method can stand in for a function."""
        name = _RENAMED.get(self.overload.operation, self.overload.operation)
        functions = [] if self.overload.is_in_place else [name, f"special.{name}"]
        return self._first_of(*functions, f"Tensor.{name}_")

    def list_form(self, arguments: list[Any]) -> Callable[[], Any]:
        positional, keywords = [], {}
        for parameter, value in zip(self.parameters, self.values(arguments), strict=True):
            if parameter.kind == "packed_scalars":
                value = self._torch.from_numpy(np.array(value))
            if parameter.is_keyword:
                keywords[parameter.name] = value
            else:
                positional.append(value)
        return partial(attrgetter(self.list_name)(self._torch), *positional, **keywords)

    def single(self, items: list[Any]) -> Any:
        """`items` has one tensor or scalar for each parameter."""
        named = list(zip(map(self.single_keyword, self.parameters), items, strict=True))
        positional = [item for keyword, item in named if keyword is None]
        keywords = {keyword: item for keyword, item in named if keyword}
        return attrgetter(self.single_name)(self._torch)(*positional, **keywords)

    def single_keyword(self, parameter: Parameter) -> str | None:
        if self.overload.operation in _SCALED_OPERATIONS and parameter.kind in SCALAR_KINDS:
            return "value"
        return parameter.name if parameter.is_keyword or parameter.kind == "dtype" else None

    def values(self, arguments: list[Any]) -> list[Any]:
        """A case's arguments, with its constants decoded."""
        named = zip(self.parameters, arguments, strict=True)
        return [self.constants.get(parameter.name, value) for parameter, value in named]

    def _constant(self, parameter: Parameter, argument: Argument) -> Any:
        if parameter.kind == "dtype":
            dtype = getattr(self._torch, str(argument.constant), None)
            if argument.constant is not None and not isinstance(dtype, self._torch.dtype):
                raise ValueError(f"{argument.constant!r} is not a dtype")
            return dtype
        numbers = scalars.decode(argument.constant)
        if parameter.kind == "scalar":
            return numbers[-1]
        if parameter.kind == "packed_scalars":  # one tensor has one dtype
            numbers = np.array(numbers).tolist()
        return list(islice(cycle(numbers), self.count))

    def _first_of(self, *names: str) -> str:
        for name in names:
            with suppress(AttributeError):
                if callable(attrgetter(name)(self._torch)):
                    return name
        raise UndefinedCaseError(f"PyTorch has no single-tensor {self.overload.function}")


def _form(parameter: Parameter) -> tuple[object, ...]:
    is_list = parameter.kind == "tensors"
    return (
        parameter.name,
        parameter.is_written,
        is_list,
        is_list or parameter.kind == "scalar_tensor",
    )


def _form_of_argument(argument: Argument) -> tuple[object, ...]:
    return argument.name, argument.role != "in", argument.is_list, bool(argument.arrays)
