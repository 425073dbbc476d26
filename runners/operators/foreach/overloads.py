"""The family's overloads, as the schemas of the installed PyTorch describe them."""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Literal

# packed_scalars: a list of scalars that travels as one tensor on the host.
Kind = Literal["tensors", "scalar", "scalars", "scalar_tensor", "packed_scalars", "dtype"]

PREFIX = "_foreach_"
SCALAR_KINDS = ("scalar", "scalars", "packed_scalars")

_KINDS: dict[str, Kind] = {
    "Tensor[]": "tensors",
    "Scalar": "scalar",
    "Scalar[]": "scalars",
    "Tensor": "scalar_tensor",
    "ScalarType?": "dtype",
}
_ALIAS_ANNOTATION = re.compile(r"(?<=Tensor)\([^)]*\)")
_COMMA_OUTSIDE_BRACKETS = re.compile(r", (?![^\[]*\])")


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    is_keyword: bool
    is_written: bool


@dataclass(frozen=True)
class Overload:
    name: str  # such as add_.ScalarList
    parameters: tuple[Parameter, ...]  # without those that keep their defaults
    unknown_types: tuple[str, ...] = ()  # of parameters that we cannot fill and must

    @property
    def function(self) -> str:
        return self.name.partition(".")[0]

    @property
    def operation(self) -> str:
        return operation_of(self.name)

    @property
    def is_in_place(self) -> bool:
        return self.function.endswith("_")

    @property
    def is_reduction(self) -> bool:
        return self.operation in ("max", "norm", "powsum")

    @property
    def signature(self) -> tuple[object, ...]:
        """Overloads that agree in this are instances of much the same template in PyTorch."""
        return self.is_in_place, self.is_reduction, *(each.kind for each in self.parameters)

    def named(self, *kinds: str) -> list[str]:
        return [each.name for each in self.parameters if each.kind in kinds]


def operation_of(overload: str) -> str:
    return overload.partition(".")[0].removesuffix("_")


@cache
def installed_schemas() -> dict[str, str]:
    """In the subject's process. The `out` overloads are generated wrappers of the others."""
    schemas = {}
    for schema in sys.modules["torch"]._C._jit_get_all_schemas():
        is_wrapper = any(argument.is_out for argument in schema.arguments)
        if schema.name.startswith(f"aten::{PREFIX}") and not is_wrapper:
            function = schema.name.removeprefix(f"aten::{PREFIX}")
            schemas[f"{function}.{schema.overload_name}".removesuffix(".")] = str(schema)
    return dict(sorted(schemas.items()))


@cache
def parse_overload(name: str, schema: str) -> Overload:
    listed = schema.partition("(")[2].rpartition(") ->")[0]
    parameters, unknown_types, is_keyword = [], [], False
    for text in _COMMA_OUTSIDE_BRACKETS.split(listed):
        declared, has_default, _ = _ALIAS_ANNOTATION.sub("", text).partition("=")
        type_name, _, parameter = declared.rpartition(" ")
        if text == "*":
            is_keyword = True
        elif kind := _KINDS.get(type_name):
            if (kind, parameter) == ("scalar_tensor", "scalars"):
                kind = "packed_scalars"
            parameters.append(Parameter(parameter, kind, is_keyword, "!" in text))
        elif has_default:
            is_keyword = True  # since the later ones can no longer be passed by position
        else:
            unknown_types.append(type_name)
    return Overload(name, tuple(parameters), tuple(unknown_types))


def leaders(overloads: Iterable[Overload]) -> dict[tuple[object, ...], Overload]:
    """The first overload of each signature, which stands for the code that they share."""
    first: dict[tuple[object, ...], Overload] = {}
    for overload in overloads:
        if overload.named("tensors") and not overload.unknown_types:
            first.setdefault(overload.signature, overload)
    return first
