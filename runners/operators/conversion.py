"""Moves arrays between NumPy and whichever of CuPy and PyTorch the process has loaded."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from copyhunt.model.dtypes import numpy_dtype


def on_host(value: Any) -> Any:
    """What a call returned, with NumPy arrays in place of the library's."""
    if isinstance(value, list | tuple):
        return [on_host(each) for each in value]
    if isinstance(value, dict):
        return {key: on_host(each) for key, each in value.items()}
    if is_tensor(value):
        return _from_torch(value)
    return value.get() if _is_of("cupy", "ndarray", value) else value


def leaves(value: Any) -> list[Any]:
    """The arrays and numbers in what a call returned, in their order."""
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value, key=str)]
    if isinstance(value, list | tuple):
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
    dense = tensor.detach().resolve_conj().resolve_neg().cpu().contiguous()
    flat = dense.as_strided((dense.numel(),), (1,))
    return flat.view(sys.modules["torch"].uint8).numpy().view(dtype).reshape(tensor.shape)  # type: ignore[no-any-return]


def _is_of(library: str, kind: str, value: object) -> bool:
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], kind))
