"""Validates the two lists. Nothing is written until every pair has passed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..arrays.reading import current_stream_of, read_array
from ..arrays.view import UnsupportedArrayError, View
from .overlap import overlaps_itself


class Pair(NamedTuple):
    dst: View
    src: View


def as_lists(dsts: Sequence[Any], srcs: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    # Iterating over an array would quietly copy its rows, or scalars that cannot be written.
    if hasattr(dsts, "shape") or hasattr(srcs, "shape"):
        raise TypeError("foreach_copy: pass two lists of arrays, as in foreach_copy([dst], [src])")
    dst_list, src_list = list(dsts), list(srcs)
    if len(dst_list) != len(src_list):
        index = min(len(dst_list), len(src_list))
        missing = "source" if index == len(src_list) else "destination"
        raise ValueError(
            f"foreach_copy: pair {index} has no {missing}: the lists differ in length "
            f"({len(dst_list)} destinations, {len(src_list)} sources)"
        )
    if not dst_list:
        raise ValueError("foreach_copy: the lists are empty; at least one pair is needed")
    return dst_list, src_list


def read_pairs(dsts: list[Any], srcs: list[Any]) -> tuple[list[Pair], list[object]]:
    """Returns the checked pairs, and the objects that keep their memory alive."""
    owners: list[object] = []
    current_stream = current_stream_of(dsts + srcs)

    def read(array: Any, index: int, role: str) -> View:
        try:
            view, owner = read_array(array, current_stream)
        except UnsupportedArrayError as reason:
            raise TypeError(f"foreach_copy: pair {index}, {role}: {reason}") from None
        owners.append(owner)
        return view

    pairs = []
    for index, (dst, src) in enumerate(zip(dsts, srcs, strict=True)):
        pair = Pair(read(dst, index, "destination"), read(src, index, "source"))
        if problem := _problem_with(pair):
            raise ValueError(f"foreach_copy: pair {index}: {problem}")
        pairs.append(pair)
    return pairs, owners


def shape_problem(dst: tuple[int, ...], src: tuple[int, ...]) -> str | None:
    if _broadcasts(src, dst):
        return None
    return f"source shape {src} does not broadcast to destination shape {dst}"


def _problem_with(pair: Pair) -> str | None:
    dst, src = pair
    if problem := shape_problem(dst.shape, src.shape):
        return problem
    if overlaps_itself(dst.shape, dst.strides, dst.dtype.size):
        also = "" if dst.writable else " and is read-only"
        return f"the destination overlaps itself (several elements share memory){also}"
    if not dst.writable:
        return "the destination is read-only"
    return None


def _broadcasts(src: tuple[int, ...], dst: tuple[int, ...]) -> bool:
    if src == dst:
        return True
    sizes = zip(reversed(src), reversed(dst), strict=False)
    return len(src) <= len(dst) and all(size in (1, wanted) for size, wanted in sizes)
