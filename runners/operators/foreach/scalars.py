"""Scalars as a case holds them. JSON has no complex numbers, infinities or NaN, so those are text.

A list of scalars is text too, and repeats until it is as long as the lists of tensors.
"""

from contextlib import suppress
from math import isfinite

from copyhunt.model.case import Constant

Number = bool | int | float | complex


def encode(numbers: list[Number], *, as_list: bool) -> Constant:
    """Unless it is `as_list`, the last of the numbers."""
    if as_list:
        return repr(numbers)
    last = numbers[-1]
    return repr(last) if isinstance(last, complex) or not isfinite(last) else last


def decode(constant: Constant) -> list[Number]:
    """Raises ValueError if it holds anything but numbers."""
    return [_number(word) for word in str(constant).strip("[]").split(", ")]


def is_list(constant: Constant) -> bool:
    return isinstance(constant, str) and constant.startswith("[")


def _number(word: str) -> Number:
    if word in ("True", "False"):
        return word == "True"
    for kind in (int, float):
        with suppress(ValueError):
            return kind(word)
    return complex(word)
