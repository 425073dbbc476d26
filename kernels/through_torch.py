"""Hands a list to PyTorch, where our own kernel would go behind something's back."""

from typing import Any

import torch

from .arrays.tensors import (
    dtype_of,
    has_lost_its_memory,
    is_intercepted,
    is_plain,
    refuse_what_autograd_forbids,
    torch_tensors,
)
from .planning.pairs import shape_problem

_functorch = torch._C._functorch


def needs_torch(arrays: list[Any]) -> bool:
    tensors = torch_tensors(arrays)
    return is_intercepted() or not all(is_plain(each) and dtype_of(each) for each in tensors)


def copy_through_torch(dsts: list[Any], srcs: list[Any]) -> None:
    """A loop of `copy_`, which starts only when every pair is known to be good."""
    _validate(dsts, srcs)
    for dst, src in zip(dsts, srcs, strict=True):
        dst.copy_(_apart_from(dst, src))


def copy_in_graph(dsts: list[Any], srcs: list[Any]) -> None:
    """Puts PyTorch's own copy into the graph of `torch.compile`, which can fuse it.

    That copy keeps no order among its pairs, so a pair that may depend on an earlier one starts
    another call.
    """
    refuse_what_autograd_forbids(dsts, srcs)
    if torch.__version__ < "2.5" or not all(map(_has_one_storage, dsts + srcs)):
        copy_through_torch(dsts, srcs)
        return
    _validate(dsts, srcs)
    first = 0
    written: set[int] = set()
    read: set[int] = set()
    for index, (dst, src) in enumerate(zip(dsts, srcs, strict=True)):
        to, source = dst.untyped_storage()._cdata, src.untyped_storage()._cdata
        if source in written or to in written or to in read:
            _copy_independent_pairs(dsts[first:index], srcs[first:index])
            first, written, read = index, set(), set()
        written.add(to)
        read.add(source)
    _copy_independent_pairs(dsts[first:], srcs[first:])


def _copy_independent_pairs(dsts: list[Any], srcs: list[Any]) -> None:
    torch._foreach_copy_(dsts, list(map(_apart_from, dsts, srcs)))


def _validate(dsts: list[Any], srcs: list[Any]) -> None:
    for index, (dst, src) in enumerate(zip(dsts, srcs, strict=True)):
        where = f"foreach_copy: pair {index}"
        for role, array in (("destination", dst), ("source", src)):
            if not isinstance(array, torch.Tensor):
                raise TypeError(
                    f"{where}, {role}: this list must be copied by PyTorch, which cannot take "
                    f"a {type(array).__name__}"
                )
            if is_plain(array) and has_lost_its_memory(array):
                raise TypeError(f"{where}, {role}: the tensor's storage has been freed")
        is_strided = _is_strided(dst) and _is_strided(src)
        if is_strided and (problem := _layout_problem(dst, src)):
            raise ValueError(f"{where}: {problem}")
        if not is_strided or _kind_of(dst) != _kind_of(src):
            _rehearse(dst, src, where)


def _layout_problem(dst: Any, src: Any) -> str | None:
    if any(step == 0 and size > 1 for size, step in zip(dst.shape, dst.stride(), strict=True)):
        return "the destination overlaps itself (several elements share memory)"
    return shape_problem(tuple(dst.shape), tuple(src.shape))


def _rehearse(dst: Any, src: Any, where: str) -> None:
    """Only trying shows whether PyTorch copies between tensors of two kinds."""
    try:
        dst.clone().copy_(src)
    except Exception as error:  # a subclass may raise anything
        raise TypeError(f"{where}: PyTorch cannot copy this pair: {error}") from error


def _kind_of(tensor: Any) -> tuple[object, ...]:
    unusual_dtype = None if dtype_of(tensor) else tensor.dtype
    if is_plain(tensor):
        return (unusual_dtype,)
    sharding = [getattr(tensor, name, None) for name in ("device_mesh", "placements")]
    transform = _functorch.maybe_get_level(tensor)
    return (unusual_dtype, type(tensor), tensor.device, tensor.is_quantized, transform, sharding)


def _apart_from(dst: Any, src: Any) -> Any:
    """`copy_` refuses some pairs that overlap, and gets the others wrong."""
    if src is dst or not (_is_strided(dst) and _is_strided(src)):
        return src
    shares_memory = _root_of(dst) is _root_of(src) or torch._C._is_alias_of(
        _unwrapped(dst), _unwrapped(src)
    )
    return src.clone() if shares_memory else src


def _root_of(tensor: Any) -> Any:
    return tensor if tensor._base is None else tensor._base


def _unwrapped(tensor: Any) -> Any:
    while _functorch.is_functorch_wrapped_tensor(tensor):
        tensor = _functorch.get_unwrapped(tensor)
    return tensor


def _is_strided(tensor: Any) -> bool:
    return bool(tensor.layout == torch.strided and not tensor.is_nested)


def _has_one_storage(tensor: Any) -> bool:
    """Whether its storage shows which tensors it shares memory with, as a wrapper's does not."""
    is_wrapper = hasattr(tensor, "__tensor_flatten__") or _unwrapped(tensor) is not tensor
    return _is_strided(tensor) and not is_wrapper


torch.compiler.allow_in_graph(copy_in_graph)
