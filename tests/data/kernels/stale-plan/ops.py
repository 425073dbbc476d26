"""Dot each key with a query, through a cached plan that holds the keys' strides."""

from numpy.lib.stride_tricks import as_strided

_plans = {}


def _run(q, k, key):
    strides = _plans.setdefault(key, k.strides)
    return (as_strided(k, k.shape, strides) * q).sum(1)


def wrong(q, k):
    return _run(q, k, ("wrong", k.shape, k.dtype))  # the key lacks the strides


def right(q, k):
    return _run(q, k, ("right", k.shape, k.dtype, k.strides))


def reference(q, k):
    return k @ q
