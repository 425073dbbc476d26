"""Store each state in its slot of a pool. A padding row has the slot -1 and stores nothing."""

import numpy as np


def wrong(pool, state, slots):
    pool[np.where(slots >= 0, slots, len(pool) - 1)] = (
        state  # the last slot belongs to a live request
    )


def right(pool, state, slots):
    for row in np.flatnonzero(slots >= 0):
        pool[slots[row]] = state[row]


def reference(pool, state, slots):
    live = slots >= 0
    pool[slots[live]] = state[live]
