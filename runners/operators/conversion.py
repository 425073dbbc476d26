"""Moves arrays between NumPy and whichever of CuPy and PyTorch the process has loaded."""

import sys
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from copyhunt.model.dtypes import numpy_dtype


class Record(tuple[Any, ...]):
    """Stands for a dataclass or a named tuple, whose class another process may not have."""

    names: tuple[str, ...] = ()

    def __getattr__(self, name: str) -> Any:
        if name not in self.names:
            raise AttributeError(name)
        return self[self.names.index(name)]


def on_host(value: Any) -> Any:
    """What a call returned, with NumPy arrays in place of the library's.

    They are copies, since a result may lie in an argument or in a buffer that the next call reuses.
    """
    return with_each_leaf(value, _leaf_on_host)


def with_each_leaf(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: with_each_leaf(each, change) for key, each in value.items()}
    if names := field_names(value):
        record = Record(with_each_leaf(getattr(value, name), change) for name in names)
        record.names = names
        return record
    if isinstance(value, list | tuple):
        items = [with_each_leaf(each, change) for each in value]
        return items if isinstance(value, list) else tuple(items)
    return change(value)


def field_names(value: Any) -> tuple[str, ...]:
    """In the order of its leaves. Empty unless it is a dictionary, dataclass or named tuple."""
    if isinstance(value, dict):
        return tuple(sorted(value, key=str))
    if isinstance(value, Record):
        return value.names
    if is_dataclass(value) and not isinstance(value, type):
        return tuple(field.name for field in fields(value))
    return getattr(value, "__match_args__", ()) if isinstance(value, tuple) else ()


def _leaf_on_host(value: Any) -> Any:
    if is_tensor(value):
        return _from_torch(value)
    if isinstance(value, np.ndarray):
        return value.copy()
    return value.get() if _is_of("cupy", "ndarray", value) else value


def leaves(value: Any, order: tuple[str, ...] = ()) -> list[Any]:
    """The arrays and numbers in what a call returned. Fields with those names come in `order`."""
    if names := field_names(value):
        names = order if set(order) == set(names) else names
        value = [value[name] if isinstance(value, dict) else getattr(value, name) for name in names]
    if isinstance(value, list | tuple | dict):
        return [leaf for each in value for leaf in leaves(each)]
    return [value]


def is_tensor(value: object) -> bool:
    return _is_of("torch", "Tensor", value)


def to_torch(array: NDArray[Any], device: Any) -> Any:
    """A copy. It goes by way of its bytes, since from_numpy() refuses bfloat16 and float8."""
    torch = sys.modules["torch"]
    dtype = getattr(torch, array.dtype.name)
    if not array.size:
        return torch.empty(array.shape, dtype=dtype, device=device)
    data = torch.from_numpy(array.flatten().view(np.uint8))
    return data.view(dtype).reshape(array.shape).to(device)


def _from_torch(tensor: Any) -> NDArray[Any]:
    dtype = numpy_dtype(str(tensor.dtype).removeprefix("torch."))
    if not tensor.numel():
        return np.empty(tensor.shape, dtype)
    dense = tensor.detach().resolve_conj().resolve_neg().to("cpu", copy=True).contiguous()
    flat = dense.as_strided((dense.numel(),), (1,))
    return flat.view(sys.modules["torch"].uint8).numpy().view(dtype).reshape(tensor.shape)  # type: ignore[no-any-return]


def _is_of(library: str, kind: str, value: object) -> bool:
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], kind))
