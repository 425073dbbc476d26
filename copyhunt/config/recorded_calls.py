"""The file in which `copyhunt record` keeps the calls of one operator."""

import hashlib
import json
from ast import literal_eval
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import isfinite, prod
from typing import Literal

from copyhunt.model.case import Array, Constant, ConstantType
from copyhunt.model.layout import MAX_IMAGE_BYTES
from copyhunt.support.errors import InputError
from copyhunt.support.plain import from_plain, to_plain

FOLDER = "copyhunt-calls"
FORMAT = 1
MAX_CALLS = 64

_KEY_LENGTH = 6


@dataclass(frozen=True)
class Summary:
    """Enough to make values like those of a large array."""

    low: float  # they are spread evenly from here to `high`
    high: float
    is_normal: bool = False  # or normally, with these one standard deviation from the mean
    is_whole: bool = False
    rows: Literal["any", "sorted", "unique", "probabilities", "log_probabilities"] = "any"
    special: str | None = None  # one value, such as a padding, 0 or -inf, that has this share
    share: float = 0

    def __post_init__(self) -> None:
        if not (isfinite(self.high - self.low) and self.low <= self.high and 0 <= self.share <= 1):
            raise ValueError("low and high are two numbers in order, and a share is from 0 to 1")
        float(self.special or 0)


@dataclass(frozen=True)
class RecordedArray:
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None = None
    values: str | None = None  # all of them, with spaces between
    like: Summary | None = None

    def __post_init__(self) -> None:
        if self.array.elements and self.array.end * self.array.itemsize > MAX_IMAGE_BYTES:
            raise ValueError(f"the array is over {MAX_IMAGE_BYTES >> 30} GiB")
        if self.values is not None and len([*map(float, self.values.split())]) != prod(self.shape):
            raise ValueError("the number of values does not fit the shape")
        if min(self.strides or (1,)) < 0:
            raise ValueError("a stride cannot be negative")

    @property
    def array(self) -> Array:
        return Array(self.dtype, self.shape, self.strides)


@dataclass(frozen=True)
class RecordedArgument:
    name: str
    arrays: tuple[RecordedArray, ...] = ()
    is_list: bool = False
    constant: Constant = None
    type: ConstantType | None = None
    same_as: str | None = None
    is_keyword: bool = False
    role: Literal["in", "out", "inout"] = "in"
    has_gradient: bool = False

    def __post_init__(self) -> None:
        if not self.name.isidentifier() or (len(self.arrays) > 1 and not self.is_list):
            raise ValueError(
                "an argument has a Python name, and is a list if it has several arrays"
            )
        if self.type == "literal":
            try:
                literal_eval(str(self.constant))
            except (SyntaxError, TypeError, ValueError):
                raise ValueError(f"{self.name} is not a Python literal") from None


@dataclass(frozen=True)
class RecordedCall:
    arguments: tuple[RecordedArgument, ...]

    def __post_init__(self) -> None:
        owners = {each.name for each in self.arguments if each.arrays}
        if not owners or not {each.same_as for each in self.arguments} <= {None, *owners}:
            raise ValueError("a call needs an array, and same_as names an argument that has one")

    @cached_property
    def key(self) -> str:
        text = json.dumps(to_plain(self, omit_defaults=True))
        return hashlib.sha256(text.encode()).hexdigest()[:_KEY_LENGTH]

    @property
    def arrays(self) -> list[RecordedArray]:
        return [array for argument in self.arguments for array in argument.arrays]

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(each.array.elements * each.array.itemsize for each in self.arrays)

    @property
    def has_gradients(self) -> bool:
        return any(argument.has_gradient for argument in self.arguments)


@dataclass(frozen=True)
class CallsFile:
    calls: tuple[RecordedCall, ...]
    imports: tuple[str, ...] = ()  # modules that register the entry with PyTorch
    format: int = FORMAT

    def __post_init__(self) -> None:
        if self.format != FORMAT:
            raise ValueError(f"format {self.format} needs a newer copyhunt")
        if not 0 < len(self.calls) <= MAX_CALLS:
            raise ValueError(f"it needs 1 to {MAX_CALLS} calls")

    @property
    def text(self) -> str:
        """JSON with one line for each argument, so that a diff can be read."""
        calls = []
        for call in self.calls:
            lines = (json.dumps(to_plain(each, omit_defaults=True)) for each in call.arguments)
            calls.append('    {"arguments": [\n      ' + ",\n      ".join(lines) + "\n    ]}")
        imports = f'  "imports": {json.dumps(self.imports)},\n' if self.imports else ""
        return (
            f'{{\n  "format": {FORMAT},\n{imports}  "calls": [\n' + ",\n".join(calls) + "\n  ]\n}\n"
        )


@lru_cache(maxsize=1024)
def parse_calls(text: str, path: str) -> CallsFile:
    try:
        return from_plain(CallsFile, json.loads(text))
    except (ValueError, RecursionError, InputError) as error:
        raise InputError(
            f"{path}: {error}; `copyhunt record` writes it anew if you delete it"
        ) from None
