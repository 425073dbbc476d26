"""What an [[operators]] table says, once its references between arguments are resolved."""

from dataclasses import dataclass, field
from itertools import cycle
from math import ceil, floor
from typing import Any, Literal, get_args

import ml_dtypes
import numpy as np

from copyhunt.config.recorded_calls import CallsFile
from copyhunt.config.size_expressions import Size, axes_in, size_at
from copyhunt.model.case import Constant, Role
from copyhunt.model.dtypes import is_integer, numpy_dtype
from copyhunt.model.layout import round_up

Distribution = Literal["probabilities", "log_probabilities"]
LayoutName = Literal["unaligned", "transposed", "sliced", "stepped", "fused", "broadcast"]

LAYOUTS: tuple[LayoutName, ...] = get_args(LayoutName)
# Among an array's choices: it is passed, and is its own. The others are None, and another's name.
GIVEN = ""

_ROW = 37  # more than a warp, and a multiple of no vector's width
_OTHERS = (5, 7, 6, 4)  # they differ, so that two axes cannot be confused unnoticed


@dataclass(frozen=True)
class Axis:
    min: int = 0
    max: int | None = None
    multiple_of: int = 1
    one_of: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        if self.min < 0 or self.multiple_of < 1:
            raise ValueError("min cannot be negative, and multiple_of is at least 1")
        if self.one_of is not None:
            if (self.min, self.max, self.multiple_of) != (0, None, 1):
                raise ValueError("one_of takes no other key beside it")
            if min(self.one_of, default=-1) < 0:
                raise ValueError("one_of needs sizes, and none can be negative")
        if not self.allows(self.nearest(self.min)):
            raise ValueError("no size lies between min and max")

    def allows(self, size: int) -> bool:
        if self.one_of:
            return size in self.one_of
        is_within = self.min <= size and (self.max is None or size <= self.max)
        return is_within and size % self.multiple_of == 0

    def nearest(self, size: int) -> int:
        """The first allowed size from this one up, or else the largest."""
        if self.one_of:
            return min((each for each in self.one_of if each >= size), default=max(self.one_of))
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
    below: Size
    unique: bool = False
    padding: int | None = None  # stands in place of some of them


@dataclass(frozen=True)
class Offsets:
    """They rise from 0 to a size along the last axis, as cu_seqlens do."""

    offsets: Size


ValueSpec = Range | Indices | Offsets | Distribution


@dataclass(frozen=True)
class ConstantSpec:
    name: str
    choices: tuple[Constant, ...]
    is_dtype: bool = False  # each choice is the name of one
    is_keyword: bool = False


@dataclass(frozen=True)
class SizeSpec:
    """A number, or a tuple of numbers, that follows the axes."""

    name: str
    size: Size | tuple[Size, ...]
    optional: bool = False
    is_keyword: bool = False

    @property
    def sizes(self) -> tuple[Size, ...]:
        return self.size if isinstance(self.size, tuple) else (self.size,)

    @property
    def choices(self) -> tuple[Constant, ...]:
        return (GIVEN, None) if self.optional else (GIVEN,)

    def value_at(self, sizes: dict[str, int]) -> int | tuple[int, ...]:
        values = tuple(size_at(each, sizes) for each in self.sizes)
        return values if isinstance(self.size, tuple) else values[0]


@dataclass(frozen=True)
class ArraySpec:
    name: str
    shape: tuple[Size, ...] | None  # none for a list
    dtypes: tuple[str, ...]
    dtype_leader: str  # the argument whose dtype it has, which may be itself
    role: Role = "in"
    values: ValueSpec | None = None
    layouts: tuple[LayoutName, ...] = LAYOUTS
    gradient: bool = True
    optional: bool = False
    may_be: str | None = None
    column_major: bool = False
    is_keyword: bool = False

    @property
    def is_list(self) -> bool:
        return self.shape is None

    @property
    def axes(self) -> list[str]:
        return [name for size in self.shape or () for name in axes_in(size)]

    @property
    def limit(self) -> Size | None:
        """The size that its integers refer to."""
        if isinstance(self.values, Indices):
            return self.values.below
        return self.values.offsets if isinstance(self.values, Offsets) else None

    @property
    def choices(self) -> tuple[Constant, ...]:
        return (GIVEN, *([None] if self.optional else []), *filter(None, [self.may_be]))

    @property
    def is_unique(self) -> bool:
        return isinstance(self.values, Indices) and self.values.unique

    def shape_at(self, sizes: dict[str, int]) -> tuple[int, ...]:
        return tuple(size_at(each, sizes) for each in self.shape or ())

    def has_gradient(self, dtype: str) -> bool:
        is_differentiable = not (is_integer(dtype) or dtype.startswith("float8"))
        return self.gradient and self.role == "in" and is_differentiable


ArgumentSpec = ArraySpec | ConstantSpec | SizeSpec


@dataclass(frozen=True)
class Declaration:
    name: str
    entry: str
    reference: str | None
    args: tuple[ArgumentSpec, ...]
    axes: dict[str, Axis]  # all of them, in the order in which the shapes name them
    gradients: bool = False
    timed: tuple[dict[str, int], ...] = ()
    refuses: tuple[str, ...] = ()
    overwrites: tuple[str, ...] = ()
    tolerance: dict[str, float] = field(default_factory=dict)  # by dtype
    cases: tuple[dict[str, int], ...] = ()
    inputs: str | None = None
    judge: str | None = None
    propagates_nan: bool = True
    # A recorded operator has these in place of `args`.
    calls: str | None = None  # the path of its file
    layouts: tuple[LayoutName, ...] = LAYOUTS
    is_random: bool = False
    recording: CallsFile | None = None
    # The text of modules from the place where the declaration was found, by their names.
    check_texts: dict[str, str] = field(default_factory=dict, compare=False, repr=False)
    adapters: dict[str, str] = field(default_factory=dict, compare=False, repr=False)
    is_bases: bool = field(default=False, compare=False, repr=False)  # its checks are the base's

    @property
    def checks(self) -> tuple[str, ...]:
        """The functions that say what goes in and what is right, as module:function."""
        return tuple(filter(None, (self.reference, self.inputs, self.judge)))

    @property
    def check_modules(self) -> list[str]:
        return list(dict.fromkeys(function.partition(":")[0] for function in self.checks))

    @property
    def arrays(self) -> list[ArraySpec]:
        return [spec for spec in self.args if isinstance(spec, ArraySpec)]

    @property
    def choices(self) -> dict[str, tuple[Constant, ...]]:
        """Of each constant, and of each other argument that is not always simply given."""
        return {
            spec.name: spec.choices
            for spec in self.args
            if isinstance(spec, ConstantSpec) or spec.choices[1:]
        }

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

    @property
    def computed_sizes(self) -> list[Size]:
        """All the sizes that it names, but for the axes that stand alone in a shape."""
        in_shapes = (size for spec in self.arrays for size in spec.shape or ())
        return [
            *(size for size in in_shapes if size not in self.axes),
            *(size for spec in self.args if isinstance(spec, SizeSpec) for size in spec.sizes),
            *(spec.limit for spec in self.arrays if spec.limit is not None),
        ]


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
