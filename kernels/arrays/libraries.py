"""Says which library made an array."""

import sys
from functools import cache
from typing import Any


def library_of(array: object) -> str:
    kind: type = type(array)
    return library_of_class(kind)


@cache
def library_of_class(kind: type) -> str:
    # A library that is not imported cannot have made the array, and importing it takes seconds.
    for library, class_name in (("numpy", "ndarray"), ("cupy", "ndarray"), ("torch", "Tensor")):
        module = sys.modules.get(library)
        if module is not None and issubclass(kind, getattr(module, class_name)):
            return library
    return "dlpack"


def libraries_of(arrays: list[Any]) -> set[str]:
    return set(map(library_of_class, set(map(type, arrays))))
