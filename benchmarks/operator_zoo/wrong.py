"""Operators with one fault each. A name is KIND__FAULT."""

import numpy as np
import references
from right import accumulator, left_to_right
from scipy.special import erf


def row_sum__drops_the_last_past_a_tile(x):
    return references.row_sum(x[:, :-1] if x.shape[1] > 512 and x.shape[1] % 512 else x)


def total__accumulates_in_float16(x):
    return left_to_right(x)


def total__stops_at_the_grids_end(x):
    return x[: 1024 * 256].sum()


def integer_sum__through_floats(x):
    return x.astype(np.float32).sum(axis=-1).astype(np.int64)


def row_max__starts_from_zero(x):
    return np.maximum(x.max(axis=-1), np.zeros((), x.dtype))


def norm__keeps_the_reduced_axis(x):
    return references.norm(x)[:, None]


def distance__expands_the_square(x, y):
    return (x * x - 2 * x * y + y * y).sum(axis=-1)


def cumsum__forgets_the_carry(x):
    blocks = np.split(x, range(2048, x.shape[1], 2048), axis=-1)
    return np.concatenate([block.cumsum(axis=-1) for block in blocks], axis=-1)


def logsumexp__without_the_maximum(x):
    return np.log(np.exp(accumulator(x)).sum(axis=-1)).astype(x.dtype)


def softmax__pads_with_zeros(x):
    return references.softmax(np.pad(x, ((0, 0), (0, -x.shape[1] % 4))))[:, : x.shape[1]]


def softmax__by_the_maximum_of_all_rows(x):
    weights = np.exp(x - x.max(initial=-np.inf))
    return weights / weights.sum(axis=-1, keepdims=True)


def softmax__changes_its_input(x):
    x -= x.max(axis=-1, keepdims=True)
    return references.softmax(x)


def layer_norm__one_pass_variance(x, weight, bias, eps):
    wide = accumulator(x)
    mean = wide.mean(axis=-1, keepdims=True)
    variance = np.maximum((wide * wide).mean(axis=-1, keepdims=True) - mean * mean, 0)
    return ((wide - mean) / np.sqrt(variance + eps) * weight + bias).astype(x.dtype)


def layer_norm__variance_over_one_fewer(x, weight, bias, eps):
    centred = accumulator(x) - accumulator(x).mean(axis=-1, keepdims=True)
    variance = (centred * centred).sum(axis=-1, keepdims=True) / max(x.shape[1] - 1, 1)
    return (centred / np.sqrt(variance + eps) * weight + bias).astype(x.dtype)


def rms_norm__eps_outside_the_root(x, weight, eps):
    wide = accumulator(x)
    root = np.sqrt((wide * wide).mean(axis=-1, keepdims=True))
    return (wide / (root + eps) * weight).astype(x.dtype)


def rms_norm__scale_in_float16(x, weight, eps):
    wide = accumulator(x)
    scale = 1 / np.sqrt((wide * wide).mean(axis=-1, keepdims=True) + eps)
    return (wide * scale.astype(np.float16) * weight).astype(x.dtype)


def rms_norm__ignores_eps(x, weight, eps):
    return references.rms_norm(accumulator(x), weight, 1e-6).astype(x.dtype)


def gelu__erf_for_tanh(x):
    wide = accumulator(x)
    return (0.5 * wide * (1 + erf(wide / 2**0.5))).astype(x.dtype)


def softplus__overflows(x):
    return np.log1p(np.exp(accumulator(x))).astype(x.dtype)


def softplus__returns_float32(x):
    return references.softplus(accumulator(x))


def softplus__leaves_the_tail_unwritten(x):
    result, whole = np.empty(x.shape, x.dtype), len(x) if len(x) < 256 else len(x) // 4 * 4
    result[:whole] = references.softplus(x[:whole])
    return result


def add_into__skips_zero_sums(a, b, out):
    np.add(a, b, out=out, where=a + b != 0)


def add_into__ignores_strides(a, b, out):
    out[...] = a.ravel(order="K").reshape(a.shape) + b


def gather__sixteen_bit_indices(table, index):
    return table[index.astype(np.uint16)]


def gather__never_the_last_row(table, index):
    return table[np.minimum(index, max(len(table) - 2, 0))]


def scatter_add__loses_collisions(sums, index, terms):
    sums[index] += terms


def matmul__through_float16(a, b):
    return (accumulator(a.astype(np.float16)) @ accumulator(b.astype(np.float16))).astype(a.dtype)


def matmul__drops_a_partial_tile_of_k(a, b):
    whole = a.shape[1] if a.shape[1] < 64 else a.shape[1] // 16 * 16
    return a[:, :whole] @ b[:whole]


def entropy__fails_at_zero(p):
    return -(p * np.log(p)).sum(axis=-1)


def foreach_add__fills_one_table(xs, ys, alpha):
    references.foreach_add(xs[:320], ys[:320], alpha)


def foreach_add__stops_at_an_empty_array(xs, ys, alpha):
    count = next((position for position, x in enumerate(xs) if not x.size), len(xs))
    references.foreach_add(xs[:count], ys[:count], alpha)


def foreach_norm__of_the_first_chunk(xs):
    return references.foreach_norm([x.ravel()[:65536] for x in xs])
