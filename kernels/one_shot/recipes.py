"""Tells the native code how a pair of a new layout is copied, by the planner's own rules."""

import struct
from typing import Any

import numpy as np

from ..planning.geometry import geometry_of
from ..planning.overlap import reach
from ..planning.pairs import read_pairs
from ..planning.table import AXIS_RECORD, COPY_RECORD, parts_of
from ..planning.variant import body_of

_SPANS_AND_BLOCKS = struct.Struct("6q")  # the rest of Recipe::head in read_list.h

_FOR_THE_PLANNER = b""
_NOTHING_TO_COPY = bytes(COPY_RECORD.itemsize + _SPANS_AND_BLOCKS.size)


def recipe_for(dst: Any, src: Any) -> bytes:
    try:
        [pair], _owners = read_pairs([dst], [src])
    except (TypeError, ValueError):  # the planner raises it again, with the pair's number
        return _FOR_THE_PLANNER
    if 0 in pair.dst.shape:
        return _NOTHING_TO_COPY
    geometry = geometry_of(pair)
    part, *further_parts = parts_of(geometry)
    if further_parts:
        return _FOR_THE_PLANNER
    body = body_of(pair, geometry)
    cast = (body.route, body.src.code, body.dst.code, body.flags)
    copy = np.array((part.dst_start, part.src_start, part.elements, 0, 0, *cast), COPY_RECORD)
    dst_span, src_span = (reach(view.shape, view.strides, view.dtype.size) for view in pair)
    head = _SPANS_AND_BLOCKS.pack(*dst_span, *src_span, part.blocks, geometry.tile[0])
    return copy.tobytes() + head + np.array(list(part.axes), AXIS_RECORD).tobytes()
