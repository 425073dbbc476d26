"""NumPy's view of each dtype.

Arrays here are in "parts": a last axis of two real numbers for a complex dtype, else of one.
"""

from functools import cache
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Parts = NDArray[Any]

_PART_NAMES = {
    "bool": "uint8",
    "complex32": "float16",
    "complex64": "float32",
    "complex128": "float64",
}


@cache
def numpy_dtype(name: str) -> np.dtype[Any]:
    return np.dtype(getattr(ml_dtypes, name, name))


def part_dtype(name: str) -> np.dtype[Any]:
    return numpy_dtype(_PART_NAMES.get(name, name))


def part_count(name: str) -> int:
    return 2 if name.startswith("complex") else 1


def is_integer(name: str) -> bool:
    return name == "bool" or "int" in name


def show(element: Parts, dtype: str) -> str:
    """One element as a number and as its bytes."""
    with np.errstate(all="ignore"):
        numbers = [int(part) if is_integer(dtype) else float(part) for part in element]
    value = complex(*numbers) if len(numbers) == 2 else numbers[0]
    return f"{value} (bytes {element.tobytes().hex()})"
