"""Tells the family's faults apart by what it takes to show them, and not by their operators.

A wrong value is known by what its smallest case needs, such as a long list or an empty tensor. If
it needs nothing that shared code looks at, it is the operation's own, unless its leader shows it
too. Errors are known by their messages. Two faults that need just the same are one finding.
"""

from collections.abc import Iterator
from functools import lru_cache
from string import digits

from copyhunt.model.case import ORDINARY, OperatorCase
from copyhunt.model.dtypes import is_integer
from copyhunt.runners.operators.foreach import scalars
from copyhunt.runners.operators.foreach.cases import CHUNK
from copyhunt.runners.operators.foreach.editing import lists_of, scalars_of
from copyhunt.runners.operators.foreach.overloads import operation_of

_SHORT_LIST = 8
_VECTOR = 4  # elements
_RANKS = ("bool", "int", "float", "complex")  # a scalar promotes a tensor of a lower rank


@lru_cache(maxsize=256)
def traits(case: OperatorCase) -> frozenset[str]:
    """All that sets the case apart from the plainest one."""
    return frozenset((*shared_traits(case), *_own_traits(case), operation_of(case.operator)))


def trigger(smallest: OperatorCase) -> frozenset[str]:
    """If the fault needs something that shared code handles, the operation is no part of it."""
    if any(shared_traits(smallest)):
        return traits(smallest) - {operation_of(smallest.operator)}
    return traits(smallest)


def shared_traits(case: OperatorCase) -> Iterator[str]:
    """Those that the list checks, the fast route, promotion and the launch tables look at."""
    lists, arrays = lists_of(case), case.arrays
    tensors = [array for argument in lists for array in argument.arrays]
    positions = list(zip(*(argument.arrays for argument in lists), strict=False))
    dtypes = {array.dtype for array in arrays}
    numbers = [n for argument in scalars_of(case) for n in scalars.decode(argument.constant)]
    scalar_rank = max((_RANKS.index(type(n).__name__) for n in numbers), default=0)
    present = {
        "long list": len(positions) > _SHORT_LIST,
        "several chunks": any(array.elements > CHUNK for array in tensors),
        "empty": not all(array.elements for array in tensors),
        "zero-dimensional": not all(array.shape for array in tensors),
        "strided": any(array.strides for array in tensors),
        "unaligned": any(array.offset % _VECTOR for array in tensors),
        "unequal shapes": any(len({array.shape for array in each}) > 1 for each in positions),
        "mixed dtypes": len(dtypes) > 1,
        "integers": any(map(is_integer, dtypes)),
        "promoting scalar": scalar_rank > min(map(_rank, dtypes), default=0),
    }
    return (name for name, is_present in present.items() if is_present)


def _own_traits(case: OperatorCase) -> Iterator[str]:
    for dtype in {array.dtype for array in case.arrays} - {"float32", "int64"}:
        kind = "half" if dtype.endswith("float16") else dtype.rstrip(digits)
        yield f"{kind} dtype"
    yield from (f"{each.values} values" for each in case.arguments if each.values != ORDINARY)


def _rank(dtype: str) -> int:
    return next(rank for rank, kind in enumerate(_RANKS) if kind in dtype)
