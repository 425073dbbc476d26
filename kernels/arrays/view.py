"""An array as the planner sees it, whichever library owns it."""

from math import prod
from typing import NamedTuple

from .dtypes import DType

HOST = -1  # the `device` of host memory; GPUs count from 0


class View(NamedTuple):
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # bytes
    dtype: DType
    device: int
    writable: bool = True
    conjugate: bool = False
    negative: bool = False

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.dtype.size

    @property
    def is_contiguous(self) -> bool:
        expected = contiguous_strides(self.shape, self.dtype.size)
        axes = zip(self.shape, self.strides, expected, strict=True)
        return all(size == 1 or stride == wanted for size, stride, wanted in axes)


def contiguous_strides(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    return tuple(itemsize * prod(shape[axis + 1 :]) for axis in range(len(shape)))


def device_name(device: int) -> str:
    return "host" if device == HOST else f"cuda:{device}"


class UnsupportedArrayError(TypeError):
    """Raised with the reason alone; the caller adds which array it was."""


def unsupported_dtype(dtype: object, device: int) -> UnsupportedArrayError:
    back_end = "host" if device == HOST else "cuda"
    return UnsupportedArrayError(f"the {back_end} back end does not support dtype {dtype}")
