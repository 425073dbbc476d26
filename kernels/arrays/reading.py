"""Reads NumPy, CuPy, PyTorch and DLPack arrays as views, without copying them."""

import sys
from functools import cache
from typing import Any

import numpy as np

from . import dlpack
from .dtypes import DTYPES, DType
from .streams import CurrentStream, cupy_stream, torch_stream
from .view import HOST, UnsupportedArrayError, View, unsupported_dtype


def library_of(array: object) -> str:
    kind: type = type(array)
    return library_of_class(kind)


@cache
def library_of_class(kind: type) -> str:
    # A library that is not imported cannot have made the array, and importing it takes seconds.
    for library, class_name in (("numpy", "ndarray"), ("cupy", "ndarray"), ("torch", "Tensor")):
        module = sys.modules.get(library)
        if module is not None and issubclass(kind, getattr(module, class_name)):
            return library
    return "dlpack"


def libraries_of(arrays: list[Any]) -> set[str]:
    return set(map(library_of_class, set(map(type, arrays))))


def current_stream_of(arrays: list[Any]) -> CurrentStream:
    """PyTorch's current stream if any of its tensors is on a GPU, else CuPy's."""
    if any(library_of(array) == "torch" and array.is_cuda for array in arrays):
        return torch_stream
    return cupy_stream


def read_array(array: Any, current_stream: CurrentStream) -> tuple[View, object]:
    """Returns the array's view, and an object that keeps its memory alive."""
    match library_of(array):
        case "numpy":
            address, read_only = array.__array_interface__["data"]
            dtype = _numpy_dtype(array.dtype, HOST)
            return View(address, array.shape, array.strides, dtype, HOST, not read_only), array
        case "cupy":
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


@cache
def _numpy_dtype(dtype: np.dtype[Any], device: int) -> DType:
    if dtype.name not in DTYPES or not dtype.isnative:
        raise unsupported_dtype(dtype, device)
    return DTYPES[dtype.name]


def _torch_view(tensor: Any) -> View:
    if not (tensor.is_cuda or tensor.is_cpu):
        raise UnsupportedArrayError(f"no back end runs on device {tensor.device}")
    device = tensor.get_device() if tensor.is_cuda else HOST
    dtype = DTYPES.get(str(tensor.dtype).removeprefix("torch."))
    if dtype is None:
        raise unsupported_dtype(tensor.dtype, device)
    is_plain = tensor.layout == sys.modules["torch"].strided and not tensor.is_nested
    if not is_plain or (tensor.data_ptr() == 0 and tensor.numel() > 0):
        raise UnsupportedArrayError("the tensor is not plain strided memory")
    strides = tuple([stride * dtype.size for stride in tensor.stride()])
    flags = {"conjugate": tensor.is_conj(), "negative": tensor.is_neg()}
    return View(tensor.data_ptr(), tuple(tensor.shape), strides, dtype, device, **flags)
