"""Sound operators that differ from their references. A name is KIND__HOW."""

import numpy as np


def accumulator(x):
    return x.astype(np.float64 if x.dtype == np.float64 else np.float32)


def left_to_right(x):
    """cumsum adds one term at a time, where sum adds in pairs."""
    return np.cumsum(x, axis=-1)[..., -1] if x.shape[-1] else x.sum(axis=-1)


def row_sum__left_to_right(x):
    return left_to_right(accumulator(x)).astype(x.dtype)


def row_sum__by_lanes(x):
    padded = np.pad(accumulator(x), ((0, 0), (0, -x.shape[1] % 32)))
    lanes = padded.reshape(len(x), padded.shape[1] // 32, 32).sum(axis=1)
    return left_to_right(lanes).astype(x.dtype)


def total__in_sorted_order(x):
    ordered = accumulator(x)[np.argsort(np.abs(x))]
    return left_to_right(ordered).astype(x.dtype)


def total__as_a_python_float(x):
    return float(x.astype(np.float64).sum())


def argmax__takes_the_last_of_equals(x):
    return x.shape[1] - 1 - x[:, ::-1].argmax(axis=-1)


def norm__scaled_by_the_largest(x):
    wide = accumulator(x)
    largest = np.abs(wide).max(axis=-1, initial=0)
    scale = np.where((largest > 0) & np.isfinite(largest), largest, 1)
    return (scale * np.sqrt(left_to_right((wide / scale[:, None]) ** 2))).astype(x.dtype)


def cumsum__by_doubling(x):
    sums, step = x.copy(), 1
    while step < x.shape[1]:
        sums[:, step:] = sums[:, step:] + sums[:, :-step]
        step *= 2
    return sums


def softmax__in_base_two(x):
    scaled = accumulator(x) * np.float32(np.log2(np.e))
    weights = np.exp2(scaled - scaled.max(axis=-1, keepdims=True))
    return (weights * (1 / left_to_right(weights)[:, None])).astype(x.dtype)


def softmax__through_logsumexp(x):
    wide = accumulator(x)
    top = wide.max(axis=-1, keepdims=True)
    logsumexp = top + np.log(np.exp(wide - top).sum(axis=-1, keepdims=True))
    return np.exp(wide - logsumexp).astype(x.dtype)


def layer_norm__by_welford(x, weight, bias, eps):
    wide, counts = accumulator(x), np.arange(1, x.shape[1] + 1, dtype=np.float32)
    means = np.cumsum(wide, axis=-1) / counts
    earlier = np.concatenate([wide[:, :1], means[:, :-1]], axis=-1)
    variance = left_to_right((wide - earlier) * (wide - means))[:, None] / np.float32(x.shape[1])
    normal = (wide - means[:, -1:]) / np.sqrt(np.maximum(variance, 0) + np.float32(eps))
    return (normal * accumulator(weight) + accumulator(bias)).astype(x.dtype)


def layer_norm__as_scale_and_shift(x, weight, bias, eps):
    wide, share = accumulator(x), np.float32(1 / max(x.shape[1], 1))
    mean = left_to_right(wide)[:, None] * share
    scale = 1 / np.sqrt(left_to_right((wide - mean) ** 2)[:, None] * share + np.float32(eps))
    normal = wide * scale - mean * scale
    return (normal * accumulator(weight) + accumulator(bias)).astype(x.dtype)


def rms_norm__rounded_before_the_weight(x, weight, eps):
    wide = accumulator(x)
    scale = (np.mean(wide * wide, axis=-1, keepdims=True) + np.float32(eps)) ** np.float32(-0.5)
    return (wide * scale).astype(x.dtype) * weight


def gelu__through_a_sigmoid(x):
    wide = accumulator(x)
    inner = np.float32(2 * np.sqrt(2 / np.pi)) * wide * (1 + np.float32(0.044715) * wide * wide)
    return (wide / (1 + np.exp(-inner))).astype(x.dtype)


def softplus__with_a_threshold(x):
    wide = accumulator(x)
    return np.where(wide > 20, wide, np.log(1 + np.exp(wide))).astype(x.dtype)


def scatter_add__last_first(sums, index, terms):
    np.add.at(sums, index[::-1], terms[::-1])


def matmul__split_along_k(a, b):
    product = np.zeros((a.shape[0], b.shape[1]), np.float32)
    for part in np.array_split(np.arange(a.shape[1]), 7):
        product += accumulator(a[:, part]) @ accumulator(b[part])
    return product.astype(a.dtype)


def entropy__in_bits(p):
    return -left_to_right(p * np.log2(np.maximum(p, np.float32(1e-37)))) * np.float32(np.log(2))


def foreach_add__rounded_once(xs, ys, alpha):
    for x, y in zip(reversed(xs), reversed(ys), strict=True):
        x[...] = accumulator(x) + np.float32(alpha) * accumulator(y)


def foreach_norm__left_to_right(xs):
    return tuple(np.sqrt(left_to_right(x.ravel() ** 2)) for x in xs)
