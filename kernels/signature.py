"""Recognises a list that was seen before, in well under a microsecond an array.

Two lists have equal signatures only if their arrays have the same addresses, layouts and dtypes.
"""

import ctypes
import sys
from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import Any

from .arrays import library_of_class
from .compile_cache import CompileError
from .dlpack import tensor_reader
from .host_compiler import build_library
from .variant import SOURCE_FOLDER

_cupy_fields = attrgetter("data.ptr", "data.device_id", "shape", "strides", "dtype")


def libraries_of(arrays: list[Any]) -> set[str]:
    return set(map(library_of_class, set(map(type, arrays))))


def signature_of(arrays: list[Any], libraries: set[str]) -> object:
    """None if there is no quick way to read these arrays."""
    if libraries == {"torch"}:
        try:
            return _torch_signature(arrays)
        except (RuntimeError, BufferError):  # not plain memory: validation will say which pair
            return None
    if libraries == {"cupy"}:
        return list(map(_cupy_fields, arrays))
    if libraries == {"numpy"}:
        return [(a.__array_interface__["data"], a.shape, a.strides, a.dtype) for a in arrays]
    return None


def _torch_signature(tensors: list[Any]) -> object:
    tensor = sys.modules["torch"].Tensor
    fields: list[Callable[[Any], object]] = [tensor.is_neg]
    described = b""
    if describe := _native_describer():
        described = describe(tensors)
        if described[0]:  # only complex tensors can be conjugate
            fields.append(tensor.is_conj)
    else:
        fields += [tensor.is_conj, tensor.data_ptr, tensor.stride]
        fields.append(attrgetter("shape", "dtype", "device"))
    return described, [list(map(field, tensors)) for field in fields]


@cache
def _native_describer() -> Callable[[list[Any]], bytes] | None:
    read_tensor = tensor_reader(sys.modules["torch"].Tensor)
    if read_tensor is None:
        return None
    try:
        source = (SOURCE_FOLDER / "describe_tensors.cpp").read_text()
        describe = ctypes.PyDLL(str(build_library(source, {}))).describe_tensors
    except (CompileError, OSError):  # a GPU host need not have a C++ compiler
        return None
    describe.argtypes = (ctypes.py_object, ctypes.c_void_p)
    describe.restype = ctypes.py_object
    return lambda tensors: describe(tensors, read_tensor)
