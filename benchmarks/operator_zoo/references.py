"""Plain references, as a kernel's author would write them."""

import numpy as np


def row_sum(x):
    return x.sum(axis=-1)


def total(x):
    return x.sum()


def integer_sum(x):
    return x.sum(axis=-1, dtype=np.int64)


def row_max(x):
    return x.max(axis=-1)


def argmax(x):
    return x.argmax(axis=-1)


def norm(x):
    return np.sqrt((x * x).sum(axis=-1))


def distance(x, y):
    return ((x - y) ** 2).sum(axis=-1)


def cumsum(x):
    return x.cumsum(axis=-1)


def logsumexp(x):
    top = x.max(axis=-1)
    return top + np.log(np.exp(x - top[:, None]).sum(axis=-1))


def softmax(x):
    weights = np.exp(x - x.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def layer_norm(x, weight, bias, eps):
    centred = x - x.mean(axis=-1, keepdims=True)
    variance = (centred * centred).mean(axis=-1, keepdims=True)
    return centred / np.sqrt(variance + eps) * weight + bias


def rms_norm(x, weight, eps):
    return x / np.sqrt((x * x).mean(axis=-1, keepdims=True) + eps) * weight


def gelu(x):
    return 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def softplus(x):
    return np.logaddexp(0, x)


def add_into(a, b, out):
    out[...] = a + b


def gather(table, index):
    return table[index]


def scatter_add(sums, index, terms):
    np.add.at(sums, index, terms)


def matmul(a, b):
    return a @ b


def entropy(p):
    return -np.where(p > 0, p * np.log(p), 0).sum(axis=-1)


def foreach_add(xs, ys, alpha):
    for x, y in zip(xs, ys, strict=True):
        x += (alpha * y).astype(x.dtype)


def foreach_norm(xs):
    return [np.sqrt((x * x).sum()) for x in xs]
