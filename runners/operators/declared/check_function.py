"""One of a declaration's own functions: its reference, its `inputs` or its `judge`."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from copyhunt.config.declaration import Declaration
from copyhunt.model.case import OperatorCase
from copyhunt.runners.operators.base import Function
from copyhunt.runners.operators.conversion import to_torch
from copyhunt.runners.operators.declared.modules import load_check
from copyhunt.runners.operators.errors import DeclarationError, UndefinedCaseError, is_out_of_memory

_T = TypeVar("_T")


class CheckFunction:
    """It may be written for NumPy or for PyTorch, whatever arrays the subject takes."""

    def __init__(
        self, declaration: Declaration, key: str, library: str, texts: Path | None
    ) -> None:
        self._operator, self._key, self._name = declaration.name, key, getattr(declaration, key)
        self._subjects_library, self._texts = library, texts

    @cached_property
    def function(self) -> Function:
        try:
            return load_check(self._name, self._texts)
        except (Exception, SystemExit) as error:
            raise self.mistake("cannot be imported:", error) from error

    def libraries(self, case: OperatorCase) -> list[str]:
        """The likelier one first. The same method can mean two things, as var() does."""
        named = _libraries_named_by(self.function)
        if case.backward and self._key == "reference":
            return ["torch"]
        if "torch" not in sys.modules:
            return ["numpy"]
        prefers_torch = "torch" in named if named else self._subjects_library == "torch"
        return ["torch", "numpy"] if prefers_torch else ["numpy", "torch"]

    def in_either_library(self, case: OperatorCase, call: Callable[[str], _T]) -> _T:
        """Raises UndefinedCaseError or DeclarationError, and nothing of the function's own."""
        errors: list[BaseException] = []
        for library in self.libraries(case):
            try:
                with np.errstate(all="ignore"):
                    return call(library)
            except (Exception, SystemExit) as error:
                errors.append(error)
        if is_out_of_memory(errors[0]):
            raise UndefinedCaseError(f"the {self._key} needs more memory than is free")
        if not all(array.elements for array in case.arrays):
            raise UndefinedCaseError(f"the {self._key} has no result for an empty array")
        raise self.mistake("raised", errors[0]) from errors[0]

    def mistake(self, problem: str, error: BaseException | None = None) -> DeclarationError:
        if error:
            summary = next(iter(str(error).strip().splitlines()), "")
            problem = f"{problem} {type(error).__name__}: {summary}"
        return DeclarationError(f"{self._operator}'s {self._key} {self._name} {problem}")


def copy_in(library: str, device: str, value: Any) -> Any:
    """Of a NumPy array. Anything else stays as it is."""
    if not isinstance(value, np.ndarray):
        return value
    return to_torch(value, device) if library == "torch" else value.copy()


def making_tensors_on(library: str, device: str) -> AbstractContextManager[object]:
    """Tensors that a function makes for itself then lie beside its arguments."""
    is_on_gpu = library == "torch" and device == "cuda"
    return sys.modules["torch"].device("cuda") if is_on_gpu else nullcontext()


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
