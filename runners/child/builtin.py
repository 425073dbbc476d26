"""The built-in subjects. Each imports its library when called, as only one need be installed."""

from collections.abc import Callable
from typing import Any

Arrays = list[Any]


def copyhunt_prepare(dsts: Arrays, srcs: Arrays) -> Callable[[], None]:
    from copyhunt.kernels import plan

    return plan(dsts, srcs).run


def torch_foreach(dsts: Arrays, srcs: Arrays) -> None:
    import torch

    try:
        torch._foreach_copy_(dsts, srcs)
    except RuntimeError as error:
        raise _translated(error) from None


def torch_loop(dsts: Arrays, srcs: Arrays) -> None:
    try:
        for dst, src in zip(dsts, srcs, strict=True):
            dst.copy_(src)
    except RuntimeError as error:
        raise _translated(error) from None


def cupy_loop(dsts: Arrays, srcs: Arrays) -> None:
    import cupy

    # CuPy can hold arrays of these dtypes, but cannot compile a kernel for them.
    for dtype in {array.dtype for array in (*dsts, *srcs)}:
        if dtype.name.startswith(("float8", "complex32")):
            raise NotImplementedError(f"CuPy has no kernels for {dtype}")
    for dst, src in zip(dsts, srcs, strict=True):
        cupy.copyto(dst, src, casting="unsafe")


def _translated(error: RuntimeError) -> RuntimeError:
    """Older PyTorch reports a dtype that it lacks as a plain RuntimeError."""
    return NotImplementedError(str(error)) if "not implemented for" in str(error) else error
