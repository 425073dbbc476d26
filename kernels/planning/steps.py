"""Rewrites a pair as copies that each read and write separate memory in a way the kernel can."""

from collections.abc import Callable
from typing import NamedTuple

from ..arrays.view import View, contiguous_strides, device_name
from .overlap import share_memory
from .pairs import Pair

Allocate = Callable[[int, int], int]  # device, bytes -> address


class Steps(NamedTuple):
    copies: tuple[Pair, ...]
    remark: str = ""


def steps_for(pair: Pair, allocate: Allocate) -> Steps:
    dst, src = pair
    if 0 in dst.shape:
        return Steps((), "it is empty")
    if dst.address == src.address and dst == src._replace(writable=True):
        return Steps((), "source and destination are the same view")
    if dst.device != src.device:
        remark = f"after a transfer from {device_name(src.device)}"
        return Steps(_across_devices(pair, allocate), remark)
    if share_memory(dst, src):
        temporary = _contiguous_like(src, src.device, allocate)
        remark = "through a temporary, as it overlaps its source"
        return Steps((Pair(temporary, src), Pair(dst, temporary)), remark)
    return Steps((pair,))


def _across_devices(pair: Pair, allocate: Allocate) -> tuple[Pair, ...]:
    """Only contiguous bytes cross: the source is packed before, and cast and spread after."""
    dst, src = pair
    packing: tuple[Pair, ...] = ()
    if not src.is_contiguous:
        packing = (Pair(_contiguous_like(src, src.device, allocate), src),)
        src = packing[0].dst
    same_meaning = (dst.dtype, dst.conjugate, dst.negative) == (
        src.dtype,
        src.conjugate,
        src.negative,
    )
    if same_meaning and dst.shape == src.shape and dst.is_contiguous:
        return (*packing, Pair(dst, src))
    arrived = _contiguous_like(src, dst.device, allocate)
    return (*packing, Pair(arrived, src), Pair(dst, arrived))


def _contiguous_like(view: View, device: int, allocate: Allocate) -> View:
    return view._replace(
        address=allocate(device, view.nbytes),
        strides=contiguous_strides(view.shape, view.dtype.size),
        device=device,
        writable=True,
    )
