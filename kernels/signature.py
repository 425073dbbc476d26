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
        if (native := _native()) and hasattr(arrays[0], "_c_contiguous"):
            return native.describe_cupy_arrays(arrays)
        return list(map(_cupy_fields, arrays))
    if libraries == {"numpy"}:
        return [(a.__array_interface__["data"], a.shape, a.strides, a.dtype) for a in arrays]
    return None


def _torch_signature(tensors: list[Any]) -> object:
    tensor = sys.modules["torch"].Tensor
    native, read_tensor = _native(), tensor_reader(tensor)
    fields: list[Callable[[Any], object]] = [tensor.is_neg]
    described = b""
    if native and read_tensor:
        described = native.describe_tensors(tensors, read_tensor)
        if described[-1]:  # only complex tensors can be conjugate
            fields.append(tensor.is_conj)
    else:
        fields += [tensor.is_conj, tensor.data_ptr, tensor.stride]
        fields.append(attrgetter("shape", "dtype", "device"))
    return described, [list(map(field, tensors)) for field in fields]


@cache
def _native() -> ctypes.PyDLL | None:
    try:
        source = (SOURCE_FOLDER / "describe_arrays.cpp").read_text()
        library = ctypes.PyDLL(str(build_library(source, {})))
    except (CompileError, OSError):  # a GPU host need not have a C++ compiler
        return None
    library.describe_tensors.argtypes = (ctypes.py_object, ctypes.c_void_p)
    library.describe_cupy_arrays.argtypes = (ctypes.py_object,)
    library.describe_tensors.restype = library.describe_cupy_arrays.restype = ctypes.py_object
    return library
