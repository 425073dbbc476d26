"""Cross entropy with a running maximum over blocks of the vocabulary."""

import numpy as np

BLOCK = 16384


def _loss(logits, labels, guard):
    rows, vocab = logits.shape
    top = np.full(rows, -np.inf, np.float32)
    total = np.zeros(rows, np.float32)
    for start in range(0, vocab, BLOCK):
        block = logits[:, start : start + BLOCK]
        new = np.maximum(top, block.max(1))
        shift = np.where(np.isneginf(new), 0, new) if guard else new
        total = total * np.exp(top - shift) + np.exp(block - shift[:, None]).sum(1)
        top = new
    return np.log(total) + (top - logits[np.arange(rows), labels])


def wrong(logits, labels):
    return _loss(logits, labels, guard=False)  # NaN if a row's first block is all -inf


def right(logits, labels):
    return _loss(logits, labels, guard=True)


def reference(logits, labels):
    z = logits - logits.max(1, keepdims=True)
    return np.log(np.exp(z).sum(1)) - z[np.arange(len(z)), labels]
