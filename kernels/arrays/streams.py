"""Finds the caller's current stream, which each array library tracks for itself."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple


class Stream(NamedTuple):
    handle: int
    owner: object = None  # keeps the handle valid


CurrentStream = Callable[[int], Stream]


@cache
def load_cupy() -> Any:
    try:
        import cupy
    except ImportError as error:
        raise ImportError(
            "foreach_copy needs CuPy for arrays on a GPU: install copyhunt's cuda12 or cuda13 extra"
        ) from error
    return cupy


def cupy_stream(device: int) -> Stream:
    stream = load_cupy().cuda.get_current_stream(device)
    return Stream(stream.ptr, stream)


def torch_stream(device: int) -> Stream:
    return Stream(torch_stream_reader()(device))


def torch_stream_reader() -> Callable[[int], int]:
    """The public torch.cuda.current_stream() takes longer than our whole launch.

    A build without CUDA has no such function, and no tensor for which it would be called.
    """
    return getattr(sys.modules["torch"]._C, "_cuda_getCurrentRawStream", int)
