"""What an [[operators]] table says, once its references between arguments are resolved."""

from dataclasses import dataclass, field
from itertools import cycle
from math import ceil, floor
from typing import Any, Literal

import ml_dtypes
import numpy as np

from copyhunt.model.case import Role
from copyhunt.model.dtypes import is_integer, numpy_dtype
from copyhunt.model.layout import round_up

Scalar = bool | int | float | str
Distribution = Literal["probabilities", "log_probabilities"]
LayoutName = Literal["unaligned", "transposed", "sliced", "broadcast"]

LAYOUTS: tuple[LayoutName, ...] = ("unaligned", "transposed", "sliced", "broadcast")

_ROW = 37  # more than a warp, and a multiple of no vector's width
_OTHERS = (5, 7, 6, 4)  # they differ, so that two axes cannot be confused unnoticed


@dataclass(frozen=True)
class Axis:
    min: int = 0
    max: int | None = None
    multiple_of: int = 1

    def __post_init__(self) -> None:
        if self.min < 0 or self.multiple_of < 1:
            raise ValueError("min cannot be negative, and multiple_of is at least 1")
        if not self.allows(self.nearest(self.min)):
            raise ValueError("no size lies between min and max")

    def allows(self, size: int) -> bool:
        is_within = self.min <= size and (self.max is None or size <= self.max)
        return is_within and size % self.multiple_of == 0

    def nearest(self, size: int) -> int:
        """The first allowed size from this one up, or else the largest."""
        size = round_up(max(size, self.min), self.multiple_of)
        return size if self.max is None else min(size, self.max - self.max % self.multiple_of)


@dataclass(frozen=True)
class Range:
    """Both ends are included."""

    min: float
    max: float

    def __post_init__(self) -> None:
        if not -1e300 < self.min <= self.max < 1e300:
            raise ValueError("a range is two finite numbers, the lower first")


@dataclass(frozen=True)
class Indices:
    below: str  # an axis
    unique: bool = False


@dataclass(frozen=True)
class ConstantSpec:
    name: str
    choices: tuple[Scalar, ...]


@dataclass(frozen=True)
class ArraySpec:
    name: str
    shape: tuple[str | int, ...] | None  # none for a list
    dtypes: tuple[str, ...]
    dtype_leader: str  # the argument whose dtype it has, which may be itself
    role: Role = "in"
    values: Range | Indices | Distribution | None = None
    layouts: tuple[LayoutName, ...] = LAYOUTS
    gradient: bool = True

    @property
    def is_list(self) -> bool:
        return self.shape is None

    @property
    def axes(self) -> list[str]:
        return [each for each in self.shape or () if isinstance(each, str)]

    @property
    def is_unique(self) -> bool:
        return isinstance(self.values, Indices) and self.values.unique

    def shape_at(self, sizes: dict[str, int]) -> tuple[int, ...]:
        return tuple(sizes[each] if isinstance(each, str) else each for each in self.shape or ())

    def has_gradient(self, dtype: str) -> bool:
        return self.gradient and self.role == "in" and not is_integer(dtype)


@dataclass(frozen=True)
class Declaration:
    name: str
    entry: str
    reference: str
    args: tuple[ArraySpec | ConstantSpec, ...]
    axes: dict[str, Axis]  # all of them, in the order in which the shapes name them
    gradients: bool = False
    timed: tuple[dict[str, int], ...] = ()
    refuses: tuple[str, ...] = ()
    overwrites: tuple[str, ...] = ()
    tolerance: dict[str, float] = field(default_factory=dict)  # by dtype
    # The text of modules from the place where the declaration was found.
    reference_text: str | None = field(default=None, compare=False, repr=False)
    is_bases: bool = field(default=False, compare=False, repr=False)  # its reference is the base's
    adapters: dict[str, str] = field(default_factory=dict, compare=False, repr=False)

    @property
    def arrays(self) -> list[ArraySpec]:
        return [spec for spec in self.args if isinstance(spec, ArraySpec)]

    @property
    def constants(self) -> list[ConstantSpec]:
        return [spec for spec in self.args if isinstance(spec, ConstantSpec)]

    @property
    def dtype_choices(self) -> dict[str, tuple[str, ...]]:
        return {spec.name: spec.dtypes for spec in self.arrays if spec.dtype_leader == spec.name}

    @property
    def has_lists(self) -> bool:
        return any(spec.is_list for spec in self.arrays)

    @property
    def main_array(self) -> ArraySpec:
        """The first with the most axes. Its last axis is taken for the kernel's row."""
        return max(self.arrays, key=lambda spec: len(spec.axes))


def range_of(dtype: str, limits: Range | None = None) -> tuple[Any, Any]:
    """The lowest and highest values of a dtype, within the limits if there are any."""
    if not is_integer(dtype):
        highest = float(ml_dtypes.finfo(numpy_dtype(dtype)).max)
        return (
            (max(-highest, limits.min), min(highest, limits.max)) if limits else (-highest, highest)
        )
    lowest, highest = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if limits:
        return max(lowest, ceil(limits.min)), min(highest, floor(limits.max))
    return lowest, highest


def ordinary_sizes(declaration: Declaration, row: int = _ROW) -> dict[str, int]:
    sizes = dict(zip(declaration.axes, cycle(_OTHERS), strict=False))
    if len(sizes) > len(_OTHERS):
        sizes = dict(zip(sizes, cycle((2, 3)), strict=False))
    sizes |= dict.fromkeys(declaration.main_array.axes[-1:], row)
    return {name: declaration.axes[name].nearest(size) for name, size in sizes.items()}
