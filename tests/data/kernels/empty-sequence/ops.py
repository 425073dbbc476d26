"""Add each sequence's bias to its tokens. cu_seqlens is sorted, starts at 0 and ends at len(x)."""

import numpy as np


def right(x, bias, cu_seqlens):
    owner = np.searchsorted(cu_seqlens, np.arange(len(x)), side="right") - 1
    return x + bias[owner]


def wrong(x, bias, cu_seqlens):
    if np.diff(cu_seqlens).max(initial=0) == 1:  # decode: takes every sequence to have one token
        return x.reshape(bias.shape) + bias
    return right(x, bias, cu_seqlens)


def reference(x, bias, cu_seqlens):
    return x + np.repeat(bias, np.diff(cu_seqlens), axis=0)
