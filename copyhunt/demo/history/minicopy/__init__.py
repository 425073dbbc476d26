"""A small foreach copy."""

from minicopy.checks import checked_pairs
from minicopy.loop import copy_one_by_one


def foreach_copy(dsts, srcs):
    pairs = checked_pairs(dsts, srcs)
    if not pairs:
        return
    copy_one_by_one(pairs)
