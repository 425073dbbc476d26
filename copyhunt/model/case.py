"""A case: one input to a subject, fully described by plain data and a seed."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from math import prod
from typing import Any, Literal, NamedTuple, Self

from copyhunt.support.plain import suggestion, to_plain

ITEMSIZES = {
    "bool": 1,
    **{f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{f"float8_{form}": 1 for form in ("e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz")},
    "bfloat16": 2,
    **{f"float{bits}": bits // 8 for bits in (16, 32, 64)},
    **{f"complex{bits}": bits // 8 for bits in (32, 64, 128)},
}

MAX_AXES = 30
MAX_NAME_LENGTH = 200
MAX_EARLIER_CALLS = 500
COPY_NAME = "foreach_copy"
ORDINARY = "ordinary"
_SHOWN_ARRAYS = 3  # of a list

# repeat: after a call on views of half the length. graph: replayed from a CUDA graph.
# new: checked as `once` is, but timed on new arrays at each call.
Call = Literal["once", "repeat", "graph", "new"]
Role = Literal["in", "out", "inout", "workspace"]
Scalar = bool | int | float | str
Constant = Scalar | tuple[Scalar, ...] | None
# What a constant stands for, if plain data cannot be that. A dtype, NaN or enum goes by its name.
ConstantType = Literal["dtype", "enum", "float", "literal"]


class CaseTable(NamedTuple):
    """A case as people read it. The first column names each row."""

    headings: tuple[str, str, str]
    rows: list[tuple[str, str, str]]
    line: str  # the format of a row as one line of text
    may_be_cut: bool  # its first rows give the idea

    def first_rows(self, count: int) -> list[tuple[str, str, str]]:
        return self.rows[:count] if self.may_be_cut else self.rows

    def lines(self) -> list[str]:
        lines = [self.line.format(*row) for row in self.first_rows(_SHOWN_ARRAYS)]
        if len(lines) < len(self.rows):
            lines.append(f"({len(self.rows)} {self.headings[0].lower()}s in all)")
        return lines


@dataclass(frozen=True)
class Array:
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None = None  # in elements; contiguous if absent
    offset: int = 0  # elements between the start of its buffer and its lowest address
    buffer: str | None = None  # arrays that name one buffer share it; others have their own
    conjugate: bool = False
    negative: bool = False
    fill: str | None = None  # one element in hex, repeated in place of the seeded values

    def __post_init__(self) -> None:
        if self.dtype not in ITEMSIZES:
            raise ValueError(f"unknown dtype {self.dtype!r}; {suggestion(self.dtype, ITEMSIZES)}")
        if min((*self.shape, self.offset)) < 0:
            raise ValueError("sizes and the offset cannot be negative")
        if len(self.shape) > MAX_AXES:
            raise ValueError(f"an array has at most {MAX_AXES} axes")
        if self.strides is not None and len(self.strides) != len(self.shape):
            raise ValueError("shape and strides differ in length")
        if self.fill is not None and len(bytes.fromhex(self.fill)) != self.itemsize:
            raise ValueError(f"fill must be {self.itemsize} bytes in hex")

    @property
    def itemsize(self) -> int:
        return ITEMSIZES[self.dtype]

    @property
    def elements(self) -> int:
        return prod(self.shape)

    @property
    def steps(self) -> tuple[int, ...]:
        """The strides, also when they were left out."""
        return self.strides or strides_in_order(self.shape, tuple(range(len(self.shape))))

    @property
    def axis_order(self) -> tuple[int, ...]:
        """From slowest to fastest."""
        return tuple(sorted(range(len(self.shape)), key=lambda axis: -abs(self.steps[axis])))

    @property
    def is_dense(self) -> bool:
        """Whether it has no gaps, in whatever order its axes lie."""
        dense = strides_in_order(self.shape, self.axis_order)
        return all(n == 1 or a == b for n, a, b in zip(self.shape, self.steps, dense, strict=True))

    @property
    def first(self) -> int:
        """Position in its buffer of the element at index 0."""
        axes = zip(self.shape, self.steps, strict=True)
        return self.offset + sum((1 - size) * step for size, step in axes if step < 0)

    @property
    def end(self) -> int:
        """Position in its buffer after its highest element."""
        axes = zip(self.shape, self.steps, strict=True)
        return self.offset + 1 + sum((size - 1) * abs(step) for size, step in axes)

    def describe(self) -> str:
        details = (
            f"strides {list(self.strides)}" if self.strides else "",
            f"offset {self.offset}" if self.offset else "",
            f"in buffer {self.buffer}" if self.buffer else "",
            "conjugate" if self.conjugate else "",
            "negative" if self.negative else "",
            f"bytes {self.fill}" if self.fill else "",
        )
        return ", ".join([f"{self.dtype}{list(self.shape)}", *filter(None, details)])


@dataclass(frozen=True)
class Pair:
    dst: Array
    src: Array

    def __post_init__(self) -> None:
        dst, src = self.dst.shape, self.src.shape
        sizes = zip(reversed(src), reversed(dst), strict=False)
        if len(src) > len(dst) or any(size not in (1, wanted) for size, wanted in sizes):
            raise ValueError(f"source shape {list(src)} does not broadcast to {list(dst)}")
        if self.dst.strides and self.dst.elements:
            covered = 1
            for step, size in sorted(zip(map(abs, self.dst.strides), dst, strict=True)):
                if size > 1 and step < covered:
                    raise ValueError("each axis of a destination must step over the faster ones")
                covered += step * (size - 1)


@dataclass(frozen=True)
class Argument:
    """An array, a list of arrays or a constant."""

    name: str
    role: Role = "in"
    arrays: tuple[Array, ...] = ()
    is_list: bool = False
    constant: Constant = None
    values: str = ORDINARY  # the operator's name for the way in which its arrays are filled
    same_as: str | None = None  # the argument whose very array it is
    type: ConstantType | None = None

    def __post_init__(self) -> None:
        if len(self.arrays) > 1 and not self.is_list:
            raise ValueError(f"{self.name} has several arrays, so it must be a list")

    def value(self, arrays: list[Any]) -> Any:
        """What the subject is given, with `arrays` in place of the descriptions."""
        if self.is_list:
            return arrays
        return arrays[0] if arrays else self.constant

    def describe(self) -> str:
        if self.same_as:
            return f"the very array {self.same_as}"
        if not (self.arrays or self.is_list):
            return str(self.constant) if self.type else repr(self.constant)
        text = "; ".join(array.describe() for array in self.arrays[:_SHOWN_ARRAYS])
        if len(self.arrays) > _SHOWN_ARRAYS:
            text += f"; {len(self.arrays):,} arrays in all"
        text = f"[{text}]" if self.is_list else text
        return text if self.values == ORDINARY else f"{text}, {self.values} values"


class _CaseBase(ABC):
    name: str
    seed: int
    call: Call
    earlier_calls: int  # on the same arrays, with other values in them

    @property
    @abstractmethod
    def arrays(self) -> list[Array]:
        """In the order in which they lie in memory."""

    @property
    @abstractmethod
    def roles(self) -> list[Role]:
        """Of each of `arrays`."""

    @abstractmethod
    def bind(self, arrays: list[Any]) -> list[Any]:
        """The call's arguments, from a library's version of each of `arrays`."""

    @abstractmethod
    def with_each_array(self, change: Callable[[Array], Array]) -> Self: ...

    @abstractmethod
    def written_array(self, argument: str | None, position: int) -> Array | None:
        """The one that a wrong element lies in, if the case describes it."""

    @abstractmethod
    def table(self) -> CaseTable: ...

    def __post_init__(self) -> None:
        if not 0 < len(self.name) <= MAX_NAME_LENGTH or not self.name.isprintable():
            raise ValueError(f"a case's name is 1 to {MAX_NAME_LENGTH} printable characters")
        if self.seed < 0:
            raise ValueError("the seed cannot be negative")
        if not 0 <= self.earlier_calls <= MAX_EARLIER_CALLS:
            raise ValueError(f"earlier_calls is between 0 and {MAX_EARLIER_CALLS}")

    @property
    def family(self) -> str:
        return self.name.partition("/")[0]

    @property
    def _earlier_calls_in_words(self) -> str:
        return f"{self.earlier_calls} call{'s' * (self.earlier_calls > 1)} with other values"

    @property
    def checked_call(self) -> Call:
        return "once" if self.call == "new" else self.call

    @property
    def is_incidental(self) -> bool:
        """Whether another run of the same suite may lack it."""
        return self.family in ("found", "random")

    @cached_property
    def bytes_moved(self) -> int:
        """If each array is read or written once."""
        return sum(array.elements * array.itemsize for array in self.arrays)

    @cached_property
    def digest(self) -> str:
        """Changes whenever the input does, so that timings of different inputs never meet."""
        described = to_plain(self, omit_defaults=True) | {"name": "case"}
        return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class CopyCase(_CaseBase):
    """Stored histories and repro commands rest on these fields and their order."""

    name: str
    pairs: tuple[Pair, ...]
    seed: int = 0
    call: Call = "once"
    timed: bool = False
    earlier_calls: int = 0

    def __post_init__(self) -> None:
        if not self.pairs:
            raise ValueError("a case needs at least one pair")
        super().__post_init__()

    @property
    def operator(self) -> str:
        return COPY_NAME

    @property
    def arrays(self) -> list[Array]:
        return [array for pair in self.pairs for array in (pair.dst, pair.src)]

    @property
    def roles(self) -> list[Role]:
        roles_in_a_pair: list[Role] = ["out", "in"]
        return roles_in_a_pair * len(self.pairs)

    def bind(self, arrays: list[Any]) -> list[Any]:
        return [arrays[0::2], arrays[1::2]]

    def with_each_array(self, change: Callable[[Array], Array]) -> Self:
        return replace(self, pairs=tuple(Pair(change(p.dst), change(p.src)) for p in self.pairs))

    def written_array(self, argument: str | None, position: int) -> Array | None:
        return self.pairs[position].dst if 0 <= position < len(self.pairs) else None

    def table(self) -> CaseTable:
        rows = [(str(n), p.src.describe(), p.dst.describe()) for n, p in enumerate(self.pairs)]
        if self.earlier_calls:
            rows.insert(0, ("Before", self._earlier_calls_in_words, "the same arrays"))
        return CaseTable(("Pair", "Source", "Destination"), rows, "{1} > {2}", may_be_cut=True)


@dataclass(frozen=True)
class AxisSize:
    axis: str
    size: int


@dataclass(frozen=True)
class EarlierCall:
    """One on other arrays, which a case's process makes first."""

    arguments: tuple[Argument, ...]
    backward: bool = False
    hidden_sizes: tuple[AxisSize, ...] = ()
    recorded: str = ""


@dataclass(frozen=True)
class OperatorCase(_CaseBase):
    """A case of any operator but the copy."""

    name: str
    operator: str
    arguments: tuple[Argument, ...]
    seed: int = 0
    call: Call = "once"
    timed: bool = False
    backward: bool = False  # the call is followed by its backward pass
    group: str = ""  # its family, since its name starts with the operator's
    earlier_calls: int = 0
    after: EarlierCall | None = None
    hidden_sizes: tuple[AxisSize, ...] = ()  # of the axes that no shape shows by themselves
    recorded: str = ""  # the key of the recorded call whose values it has

    @property
    def earlier_case(self) -> "OperatorCase | None":
        if self.after is None:
            return None
        return OperatorCase("earlier", self.operator, seed=self.seed + 1, **vars(self.after))

    def following(self, earlier: "OperatorCase") -> Self:
        call = EarlierCall(
            earlier.arguments, earlier.backward, earlier.hidden_sizes, earlier.recorded
        )
        return replace(self, after=call)

    @property
    def family(self) -> str:
        return self.group if self.group and super().family == self.operator else super().family

    @property
    def arrays(self) -> list[Array]:
        return [array for argument in self.arguments for array in argument.arrays]

    @property
    def roles(self) -> list[Role]:
        return [argument.role for argument in self.arguments for _ in argument.arrays]

    def bind(self, arrays: list[Any]) -> list[Any]:
        unused = iter(arrays)
        own = {a.name: a.value(list(islice(unused, len(a.arrays)))) for a in self.arguments}
        return [own[each.same_as or each.name] for each in self.arguments]

    def with_each_array(self, change: Callable[[Array], Array]) -> Self:
        changed = (replace(each, arrays=tuple(map(change, each.arrays))) for each in self.arguments)
        return replace(self, arguments=tuple(changed))

    def written_array(self, argument: str | None, position: int) -> Array | None:
        arrays = next((each.arrays for each in self.arguments if each.name == argument), ())
        return arrays[position] if 0 <= position < len(arrays) else None

    def table(self) -> CaseTable:
        rows: list[tuple[str, str, str]] = [(a.name, a.role, a.describe()) for a in self.arguments]
        if self.backward:
            rows.append(("backward pass", "in", "seeded gradients of the results"))
        if self.earlier_calls:
            rows.append(("earlier", "same arrays", self._earlier_calls_in_words))
        if self.after:
            described = (f"{each.name}: {each.describe()}" for each in self.after.arguments)
            rows.append(("earlier", "same process", f"a call with {'; '.join(described)}"))
        return CaseTable(("Argument", "Role", "Value"), rows, "{0} ({1}): {2}", may_be_cut=False)


Case = CopyCase | OperatorCase


def untimed(case: Case, name: str) -> Case:
    return replace(case, name=name, call=case.checked_call, timed=False)


def strides_in_order(shape: tuple[int, ...], order: tuple[int, ...]) -> tuple[int, ...]:
    """Dense strides with the axes of `order` running from slowest to fastest."""
    strides, step = [0] * len(shape), 1
    for axis in reversed(order):
        strides[axis] = step
        step *= max(shape[axis], 1)
    return tuple(strides)
