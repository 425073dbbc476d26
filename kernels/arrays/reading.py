"""Reads NumPy, CuPy, PyTorch and DLPack arrays as views, without copying them."""

import sys
from functools import cache
from typing import Any

import numpy as np

from . import dlpack
from .dtypes import DTYPES, DType
from .libraries import library_of
from .streams import CurrentStream, cupy_stream, torch_stream
from .tensors import dtype_of, has_lost_its_memory, is_plain
from .view import HOST, UnsupportedArrayError, View, unsupported_dtype

# A subclass that replaces one of these, as a masked array does, holds more than its memory.
_MEANINGFUL_METHODS = ("__setitem__", "__array_ufunc__", "__array_function__")


def current_stream_of(arrays: list[Any]) -> CurrentStream:
    """PyTorch's current stream if any of its tensors is on a GPU, else CuPy's."""
    if any(library_of(array) == "torch" and array.is_cuda for array in arrays):
        return torch_stream
    return cupy_stream


def read_array(array: Any, current_stream: CurrentStream) -> tuple[View, object]:
    """Returns the array's view, and an object that keeps its memory alive."""
    match library_of(array):
        case "numpy":
            _refuse_subclass_with_meaning(type(array), np.ndarray)
            address, read_only = array.__array_interface__["data"]
            dtype = _numpy_dtype(array.dtype, HOST)
            return View(address, array.shape, array.strides, dtype, HOST, not read_only), array
        case "cupy":
            _refuse_subclass_with_meaning(type(array), sys.modules["cupy"].ndarray)
            device = array.data.device_id
            if device < 0:  # an empty array has no memory to ask
                device = array.device.id if array.size else 0
            dtype = _numpy_dtype(array.dtype, device)
            return View(array.data.ptr, array.shape, array.strides, dtype, device), array
        case "torch":
            # Unlike the tensor, its storage survives `tensor.data = other`.
            return _torch_view(array), array.untyped_storage()
    if isinstance(array, np.generic):
        scalar = np.array(array)
        scalar.flags.writeable = False
        return read_array(scalar, current_stream)
    return dlpack.read(array, current_stream)


def _refuse_subclass_with_meaning(kind: type, base: type) -> None:
    if kind is base:
        return
    if any(getattr(kind, name) is not getattr(base, name) for name in _MEANINGFUL_METHODS):
        raise UnsupportedArrayError(
            f"a {kind.__name__} holds more than its memory, and the rest would not be copied"
        )


@cache
def _numpy_dtype(dtype: np.dtype[Any], device: int) -> DType:
    if dtype.name not in DTYPES or not dtype.isnative:
        raise unsupported_dtype(dtype, device)
    return DTYPES[dtype.name]


def _torch_view(tensor: Any) -> View:
    if not is_plain(tensor):
        raise UnsupportedArrayError("the tensor is not plain strided memory on the host or a GPU")
    if has_lost_its_memory(tensor):
        raise UnsupportedArrayError("the tensor's storage has been freed")
    device = tensor.get_device() if tensor.is_cuda else HOST
    dtype = dtype_of(tensor)
    if dtype is None:
        raise unsupported_dtype(tensor.dtype, device)
    strides = tuple([stride * dtype.size for stride in tensor.stride()])
    flags = {"conjugate": tensor.is_conj(), "negative": tensor.is_neg()}
    return View(tensor.data_ptr(), tuple(tensor.shape), strides, dtype, device, **flags)
