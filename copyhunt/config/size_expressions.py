"""Sizes such as "2 * half + 1". They are parsed, and never run as Python."""

import ast
import operator
from collections.abc import Callable, Mapping
from functools import cache

Size = int | str

_MAX_LENGTH = 200
_MAX_NAME_LENGTH = 31
_OPERATIONS: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}


def axes_in(size: Size) -> list[str]:
    """From left to right. Raises ValueError if it is no size."""
    if isinstance(size, int):
        if size < 0:
            raise ValueError("a size cannot be negative")
        return []
    return _names(_parsed(size))


def size_at(size: Size, sizes: Mapping[str, int]) -> int:
    """Negative if these axes give it no value."""
    try:
        return size if isinstance(size, int) else _value(_parsed(size), sizes)
    except (KeyError, ZeroDivisionError):
        return -1


@cache
def _parsed(text: str) -> ast.expr:
    if text.isidentifier():  # which may be one of Python's own words
        return ast.Name(text)
    if len(text) > _MAX_LENGTH:
        raise ValueError(f"a size has at most {_MAX_LENGTH} characters")
    try:
        return ast.parse(text.strip(), mode="eval").body
    except SyntaxError:
        raise ValueError("it is not a whole expression") from None


def _names(node: ast.expr) -> list[str]:
    if isinstance(node, ast.Name) and len(node.id) <= _MAX_NAME_LENGTH:
        return [node.id]
    if isinstance(node, ast.Constant) and type(node.value) is int:
        return []
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATIONS:
        return _names(node.left) + _names(node.right)
    raise ValueError("a size has only axes, whole numbers, brackets, +, -, * and //")


def _value(node: ast.expr, sizes: Mapping[str, int]) -> int:
    if isinstance(node, ast.Name):
        return sizes[node.id]
    if isinstance(node, ast.BinOp):
        return _OPERATIONS[type(node.op)](_value(node.left, sizes), _value(node.right, sizes))
    assert isinstance(node, ast.Constant) and isinstance(node.value, int)
    return node.value
