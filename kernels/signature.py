"""Recognises a list that was seen before, on a host that cannot build the native path.

Two lists have equal signatures only if their arrays have the same addresses, layouts and dtypes.
"""

import sys
from operator import attrgetter
from typing import Any

from .arrays.reading import libraries_of

_cupy_fields = attrgetter("data.ptr", "data.device_id", "shape", "strides", "dtype")
_torch_fields = attrgetter("shape", "dtype", "device")


def signature_of(arrays: list[Any]) -> object:
    """None if there is no quick way to read these arrays."""
    libraries = libraries_of(arrays)
    if libraries == {"cupy"}:
        return list(map(_cupy_fields, arrays))
    if libraries != {"torch"}:
        return None
    tensor = sys.modules["torch"].Tensor
    fields = (tensor.is_neg, tensor.is_conj, tensor.data_ptr, tensor.stride, _torch_fields)
    try:
        return [list(map(field, arrays)) for field in fields]
    except RuntimeError:  # not plain memory: validation will say which pair
        return None
