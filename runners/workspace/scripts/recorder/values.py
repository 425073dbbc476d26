"""Says what an array holds: its very values if they are few and were chosen, or else their kind.

A summary is coarse on purpose, so that a test which draws new random values records the same one.
"""

from math import floor, isfinite, log2
from typing import Any

_MOST_INTEGERS, _MOST_FLOATS = 1024, 128  # that are kept as they are
_SHORT_DIGITS = 3  # a float of no more digits was probably typed, and not drawn
_MOST_SAMPLED = 1 << 18
_FEW_VALUES = 256  # too few to tell their spread within a factor of 2
_LEAST_SPECIAL_SHARE = 0.02
_WILD = 1e30  # as in memory that was never written


def described_values(array: Any) -> dict[str, Any]:
    import numpy as np

    with np.errstate(all="ignore"):
        if not array.size:
            return {}
        if array.dtype.kind in "biu":
            if array.size <= _MOST_INTEGERS:
                return {"values": " ".join(str(int(each)) for each in array.ravel().tolist())}
            return {"like": _like_integers(array.astype("int64") if array.dtype == bool else array)}
        if array.dtype.kind == "f" and array.size <= _MOST_FLOATS and _were_chosen(array):
            return {"values": " ".join(str(each).removesuffix(".0") for each in array.ravel())}
        return {"like": _like_floats(array.real)}


def _were_chosen(array: Any) -> bool:
    def is_short(value: Any) -> bool:
        return (
            not isfinite(value)
            or value % 1 == 0
            or type(value)(f"{value:.{_SHORT_DIGITS}g}") == value
        )

    return all(is_short(each) and not _WILD < abs(each) < float("inf") for each in array.ravel())


def _like_integers(array: Any) -> dict[str, Any]:
    import numpy as np

    like: dict[str, Any] = {"is_whole": True}
    others = array[array >= 0]
    if 0 < others.size < array.size and (array[array < 0] == array.min()).all():  # a padding
        like |= _special(str(array.min()), 1 - others.size / array.size)
        array = others
    if array.shape[-1] > 2 and (array[..., 1:] >= array[..., :-1]).all():
        like["rows"] = "sorted"
    elif array.size <= _MOST_SAMPLED and np.unique(array).size == array.size:
        like["rows"] = "unique"
    return {"low": int(array.min()), "high": int(array.max())} | like


def _like_floats(array: Any) -> dict[str, Any]:
    import numpy as np

    rows = array.reshape(-1, array.shape[-1] if array.ndim else 1)
    rows = rows[:: rows.size // _MOST_SAMPLED + 1].astype(float)
    if rows.shape[1] > 1:
        for kind, shares in (("probabilities", rows), ("log_probabilities", np.exp(rows))):
            if (shares >= 0).all() and (abs(shares.sum(1) - 1) < 0.02).all():
                return {"low": -1, "high": 1, "is_normal": True, "rows": kind}
    values, like = rows.ravel(), {}
    for name, is_it in (("nan", np.isnan(values)), ("-inf", values == -np.inf), ("0", values == 0)):
        if _LEAST_SPECIAL_SHARE < is_it.mean() < 1 or (name != "0" and is_it.any()):
            values, like = values[~is_it], _special(name, float(is_it.mean()))
            break
    values = values[abs(values) < _WILD]
    if not values.size:
        return {"low": -1, "high": 1, "is_normal": True} | like
    low, high = float(values.min()), float(values.max())
    if (
        (values % 1 == 0).all()
        and max(-low, high) < 1 << 53
        and (low == high or high - low < values.size)
    ):
        return {"low": int(low), "high": int(high), "is_whole": True} | like
    return _range_of(values, low, high) | like


def _range_of(values: Any, low: float, high: float) -> dict[str, Any]:
    mean, spread = float(values.mean()), float(values.std())
    if spread == 0 and values.size > 1:
        return {"low": float(f"{low:.6g}"), "high": float(f"{low:.6g}")}
    base = 2 if values.size >= _FEW_VALUES else 16
    if low >= 0 or high <= 0:  # the sign may matter, as under a root
        top = max(-low, high)
        step = _nearest_power(top, base) / 4 if values.size >= _FEW_VALUES else 0
        ends = (
            (round(low / step) * step, round(high / step) * step)
            if step
            else _few_ends(top, high > 0)
        )
        if ends[0] < ends[1]:
            return {"low": ends[0], "high": ends[1]}
    spread = _nearest_power(spread or abs(mean) or 1, base)
    centre = round(mean / spread / 2) * spread * 2
    return {"low": centre - spread, "high": centre + spread, "is_normal": True}


def _few_ends(top: float, is_positive: bool) -> tuple[float, float]:
    top = _nearest_power(top, 16)
    return (top / 4, top) if is_positive else (-top, -top / 4)


def _nearest_power(size: float, base: int) -> float:
    return float(base ** floor(log2(size) / log2(base) + 0.5))


def _special(value: str, share: float) -> dict[str, Any]:
    return {"special": value, "share": min(0.75, _nearest_power(share, 2))}
