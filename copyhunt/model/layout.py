"""Where a case's arrays lie: in buffers, and the buffers in one image with canaries between."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from copyhunt.model.case import Array, Case, Role
from copyhunt.model.dtypes import part_count, part_dtype
from copyhunt.support.errors import InputError

Bytes = NDArray[np.uint8]

ALIGNMENT = 256
# Wide enough that an over-read stays inside the image and the values can still be compared.
MARGIN = 1 << 16
# Above this, a case is huge: too large to hold twice, so it is filled and compared in place.
MAX_IMAGE_BYTES = 1 << 30
_MAX_ARRAY_BYTES = 1 << 40

_CaseT = TypeVar("_CaseT", bound=Case)


class Layout:
    """Arrays are numbered as in `Case.arrays`. An empty array has no buffer."""

    def __init__(self, case: Case) -> None:
        self.case, self.arrays = case, case.arrays
        self.buffer_of: dict[int, int] = {}
        self.sizes: list[int] = []
        numbers: dict[str | int, int] = {}
        widest: dict[int, int] = {}
        for index, array in enumerate(self.arrays):
            if array.elements:
                buffer = self.buffer_of[index] = numbers.setdefault(
                    array.buffer or index, len(numbers)
                )
                if buffer == len(self.sizes):
                    self.sizes.append(0)
                self.sizes[buffer] = max(self.sizes[buffer], array.end * array.itemsize)
                widest[buffer] = max(widest.get(buffer, 1), array.itemsize)
        # Whole elements, so that a buffer placed by its end still has them aligned.
        self.sizes = [round_up(size, widest[buffer]) for buffer, size in enumerate(self.sizes)]

        self.starts: list[int] = []
        position = MARGIN
        for size in self.sizes:
            self.starts.append(position)
            position += round_up(size, ALIGNMENT) + ALIGNMENT
        self.total = position + MARGIN

    def parts(self, image: Bytes, index: int) -> NDArray[Any]:
        """A view of one array's values in an image."""
        dtype = self.arrays[index].dtype
        return self._view(image, index, part_dtype(dtype), part_count(dtype))

    def bytes(self, image: NDArray[Any], index: int) -> NDArray[Any]:
        """Like `parts`, with one more axis for the bytes of each part."""
        array = self.arrays[index]
        flat = self._view(image, index, image.dtype, array.itemsize)
        return flat.reshape(*array.shape, part_count(array.dtype), -1)

    def buffer(self, image: Bytes, number: int) -> Bytes:
        return image[self.starts[number] : self.starts[number] + self.sizes[number]]

    def with_role(self, *wanted: Role) -> list[int]:
        """The numbers of those arrays that are not empty."""
        roles = self.case.roles
        return [index for index in self.buffer_of if roles[index] in wanted]

    def addresses(self, base: int) -> list[int]:
        """Of the buffers, in an image that starts at `base`."""
        return [base + start for start in self.starts]

    def _view(
        self, image: NDArray[Any], index: int, dtype: np.dtype[Any], count: int
    ) -> NDArray[Any]:
        array = self.arrays[index]
        offset = self.starts[self.buffer_of[index]] + array.first * array.itemsize
        return np.ndarray(
            (*array.shape, count), dtype, image, offset, (*byte_strides(array), dtype.itemsize)
        )


def is_huge(case: Case) -> bool:
    return Layout(case).total > MAX_IMAGE_BYTES


def check_size(case: _CaseT, why_not_periodic: Callable[[_CaseT], str | None]) -> None:
    """Raises InputError if the case is too large to run. Only one that repeats can be huge."""
    if any(array.end * array.itemsize > _MAX_ARRAY_BYTES for array in case.arrays):
        raise InputError(f"case {case.name!r} has an array of over 1 TiB")
    is_large = max(Layout(case).total, case.bytes_moved) > MAX_IMAGE_BYTES
    if is_large and (need := why_not_periodic(case)):
        raise InputError(f"case {case.name!r} is over {MAX_IMAGE_BYTES >> 30} GiB, {need}")


def byte_strides(array: Array) -> tuple[int, ...]:
    return tuple(step * array.itemsize for step in array.steps)


def round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
