"""Reads any array that speaks the DLPack protocol."""

import ctypes
from typing import Any

from .dtypes import DTYPES
from .streams import CurrentStream
from .view import HOST, UnsupportedArrayError, View, contiguous_strides, unsupported_dtype

_HOST_DEVICES = (1, 3)  # CPU, pinned
_CUDA_DEVICES = (2, 13)  # device, managed
_LEGACY_DEFAULT_STREAM = 1
_READ_ONLY, _IS_COPY = 1, 2

_FAMILIES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_WHOLE_NAMES = {
    6: "bool",
    10: "float8_e4m3fn",
    11: "float8_e4m3fnuz",
    12: "float8_e5m2",
    13: "float8_e5m2fnuz",
}


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("type_code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def read(array: Any, current_stream: CurrentStream) -> tuple[View, object]:
    if not hasattr(array, "__dlpack__"):
        raise UnsupportedArrayError(f"{type(array).__name__} is not an array")
    device = _device_of(array)
    # The capsule is never marked as consumed, so it frees the export when it is dropped.
    capsule = _export(array, device, current_stream)
    name = _capsule_name(capsule)
    address = _capsule_pointer(capsule, name)
    if name == b"dltensor_versioned":
        managed = _VersionedTensor.from_address(address)
        tensor, writable = managed.tensor, not managed.flags & (_READ_ONLY | _IS_COPY)
    else:
        tensor, writable = _Tensor.from_address(address), True

    family = _FAMILIES.get(tensor.type_code, f"DLPack type {tensor.type_code}, bits: ")
    dtype_name = _WHOLE_NAMES.get(tensor.type_code, f"{family}{tensor.bits}")
    if tensor.lanes != 1:
        dtype_name += f"x{tensor.lanes}"
    dtype = DTYPES.get(dtype_name)
    if dtype is None:
        raise unsupported_dtype(dtype_name, device)
    shape = tuple(tensor.shape[: tensor.ndim])
    if tensor.strides:
        strides = tuple(stride * dtype.size for stride in tensor.strides[: tensor.ndim])
    else:
        strides = contiguous_strides(shape, dtype.size)
    return View(tensor.data + tensor.byte_offset, shape, strides, dtype, device, writable), capsule


def _device_of(array: Any) -> int:
    kind, index = array.__dlpack_device__()
    if kind in _HOST_DEVICES:
        return HOST
    if kind in _CUDA_DEVICES:
        return int(index)
    raise UnsupportedArrayError(f"no back end runs on DLPack device type {int(kind)}")


def _export(array: Any, device: int, current_stream: CurrentStream) -> object:
    # Naming our stream makes the producer order its pending work before ours.
    stream = None if device == HOST else current_stream(device).handle or _LEGACY_DEFAULT_STREAM
    try:
        try:
            return array.__dlpack__(stream=stream, max_version=(1, 1))
        except TypeError:  # a producer from before DLPack 1.0
            return array.__dlpack__(stream=stream)
    except BufferError as error:
        raise UnsupportedArrayError(f"the array cannot be exported: {error}") from error
