"""Recognises arrays that were seen before.

Two lists have equal signatures only if their arrays have the same addresses, layouts and dtypes.
"""

import sys
from operator import attrgetter
from typing import Any

from .arrays.libraries import libraries_of, library_of
from .one_shot.native import native_for

_FIELDS = {
    "numpy": attrgetter("ctypes.data", "flags.writeable", "shape", "strides", "dtype"),
    "cupy": attrgetter("data.ptr", "data.device_id", "shape", "strides", "dtype"),
}
_torch_fields = attrgetter("shape", "dtype", "device")


class Watch:
    """Reads a plan's arrays before each run, since a tensor can be given other memory."""

    def __init__(self, dsts: list[Any], srcs: list[Any]) -> None:
        # A DLPack array is left out: its export holds the memory, and cannot change.
        self._groups = [
            (native_for(library), _of_library(dsts, library), _of_library(srcs, library))
            for library in libraries_of(dsts + srcs) - {"dlpack"}
        ]

    def look(self) -> tuple[list[object], bool]:
        """Returns their signature, and whether native code found them all fit for our kernel."""
        signatures: list[object] = []
        are_all_fit = True
        for native, dsts, srcs in self._groups:
            signature, are_fit = native.describe(dsts, srcs) if native else (None, False)
            signatures.append(signature or signature_of(dsts + srcs))
            are_all_fit &= bool(are_fit)
        return signatures, are_all_fit


def signature_of(arrays: list[Any]) -> object:
    """Reads them in Python. None if there is no quick way to read these arrays."""
    library, *others = libraries_of(arrays)
    if others or library == "dlpack":
        return None
    if library in _FIELDS:
        return [(type(array), _FIELDS[library](array)) for array in arrays]
    tensor = sys.modules["torch"].Tensor
    fields = (tensor.is_neg, tensor.is_conj, tensor.data_ptr, tensor.stride, _torch_fields)
    try:
        return [list(map(field, arrays)) for field in fields]
    except RuntimeError:  # not plain memory: validation will say which pair
        return None


def _of_library(arrays: list[Any], library: str) -> list[Any]:
    return [array for array in arrays if library_of(array) == library]
