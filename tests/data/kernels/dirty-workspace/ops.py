"""A split sum. The caller zeroes the workspace once, and each call must leave its counters at 0."""

import numpy as np

SPLITS = 4


def _sum(x, counters):
    out = np.zeros(len(x), x.dtype)
    parts = [part.sum(1) for part in np.array_split(x, SPLITS, axis=1)]
    for done in range(1, SPLITS + 1):
        counters += 1
        out = np.where(
            counters == SPLITS, sum(parts[:done]), out
        )  # the last block to arrive adds up
    return out


def wrong(x, workspace):
    return _sum(x, workspace[: len(x)])  # the next call finds the counters dirty


def right(x, workspace):
    out = _sum(x, workspace[: len(x)])
    workspace[: len(x)] = 0
    return out


def reference(x, workspace):
    return x.sum(1)
