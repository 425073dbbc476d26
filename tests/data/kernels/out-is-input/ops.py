"""out = bias + x @ w, where a caller may pass x itself as out."""


def wrong(bias, x, w, out):
    out[...] = bias  # destroys x if out is x
    out += x @ w


def right(bias, x, w, out):
    out[...] = bias + x @ w


def reference(bias, x, w, out):
    out[...] = bias + x @ w
