"""Attention and its helpers: references, and right and wrong ways to compute them."""

from itertools import pairwise

import numpy as np
from right import accumulator

TILE, GRID_LIMIT = 64, 65535


def attention(q, k, v):
    return _attend(accumulator(q), accumulator(k), accumulator(v)).astype(q.dtype)


def grouped_attention(q, k, v, causal):
    k, v = (np.repeat(each, len(q) // len(k), axis=0) for each in (k, v))
    return _attend(q, k, v, _causal_mask(q.shape[1]) if causal else True)


def ragged_attention(q, k, v, cu_seqlens):
    out = np.zeros_like(q)
    for start, end in pairwise(cu_seqlens):
        if end > start:
            out[start:end] = _attend(q[start:end], k[start:end], v[start:end])
    return out


def paged_attention(q, keys, values, table, lengths):
    out = np.zeros_like(q)
    for row, length in enumerate(lengths):
        k, v = (each[table[row]].reshape(-1, q.shape[1])[:length] for each in (keys, values))
        out[row] = _attend(q[row : row + 1], k, v)[0]
    return out


def paged_inputs(rng, q, keys, values, table, lengths):
    """Each request owns its pages, and every slot past its length holds NaN."""
    table = rng.permutation(len(keys))[: table.size].reshape(table.shape)
    slots = table.shape[1] * keys.shape[1]
    lengths = rng.integers(1, slots + 1, len(q))
    is_used = np.zeros(keys.shape[:2], bool)
    is_used[table] = (np.arange(slots) < lengths[:, None]).reshape(*table.shape, keys.shape[1])
    keys[~is_used] = values[~is_used] = np.nan
    return {"keys": keys, "values": values, "table": table, "lengths": lengths}


def merge_states(a, a_lse, b, b_lse):
    top = np.maximum(a_lse, b_lse)
    top = np.where(np.isneginf(top), 0, top)
    a_share, b_share = np.exp(a_lse - top), np.exp(b_lse - top)
    total = a_share + b_share
    return (a * a_share[:, None] + b * b_share[:, None]) / np.where(total == 0, 1, total)[:, None]


def rotary(x, angles, *, interleaved):
    cos, sin, out = np.cos(angles), np.sin(angles), np.empty_like(x)
    first, second = _halves(x.shape[1], interleaved)
    out[:, first] = x[:, first] * cos - x[:, second] * sin
    out[:, second] = x[:, second] * cos + x[:, first] * sin
    return out


def _halves(width, interleaved):
    if interleaved:
        return slice(0, None, 2), slice(1, None, 2)
    return slice(width // 2), slice(width // 2, None)


def _causal_mask(length):
    return np.tril(np.ones((length, length), bool))


def _scores(q, k, mask=True):
    return np.where(mask, q @ k.swapaxes(-1, -2) / q.shape[-1] ** 0.5, -np.inf)


def _attend(q, k, v, mask=True):
    scores = _scores(q, k, mask)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True) @ v


def _in_tiles(q, k, v, mask=True, *, rescaled_rows=None, weights_dtype=np.float32):
    """With a running maximum, as flash attention has."""
    scores = _scores(accumulator(q), accumulator(k), mask)
    top = np.full((*q.shape[:-1], 1), -np.inf, np.float32)
    total, out = np.zeros_like(top), np.zeros(q.shape, np.float32)
    for start in range(0, k.shape[-2], TILE):
        tile = scores[..., start : start + TILE]
        new_top = np.maximum(top, tile.max(-1, keepdims=True))
        shift = np.where(np.isneginf(new_top), 0, new_top)
        scale, weights = np.exp(top - shift), np.exp(tile - shift)
        total, top = total * scale + weights.sum(-1, keepdims=True), new_top
        out[..., :rescaled_rows, :] *= scale[..., :rescaled_rows, :]
        out += accumulator(weights.astype(weights_dtype)) @ accumulator(
            v[..., start : start + TILE, :]
        )
    return (out / total).astype(q.dtype)


def right_attention__in_tiles(q, k, v):
    return _in_tiles(q, k, v, weights_dtype=q.dtype)


def wrong_attention__rescales_only_the_first_queries(q, k, v):
    return _in_tiles(q, k, v, rescaled_rows=TILE)


def wrong_attention__stops_at_the_grids_limit(q, k, v):
    out = attention(q, k, v).copy()
    out.reshape(q.shape[0] * q.shape[1], *q.shape[2:])[GRID_LIMIT:] = 0
    return out


def right_grouped_attention__without_repeating(q, k, v, causal):
    groups = q.reshape(len(k), len(q) // len(k), *q.shape[1:])
    mask = _causal_mask(q.shape[1]) if causal else True
    return _in_tiles(groups, k[:, None], v[:, None], mask).reshape(q.shape)


def wrong_grouped_attention__heads_taken_in_turn(q, k, v, causal):
    heads = np.arange(len(q)) % len(k)
    return grouped_attention(q, k[heads], v[heads], causal)


def wrong_grouped_attention__masks_only_the_first_tile(q, k, v, causal):
    k, v = (np.repeat(each, len(q) // len(k), axis=0) for each in (k, v))
    mask = _causal_mask(q.shape[1])
    mask[2 * TILE :] = True
    return _attend(q, k, v, mask if causal else True)


def right_ragged_attention__in_tiles(q, k, v, cu_seqlens):
    parts = zip(*(np.split(each, cu_seqlens[1:-1]) for each in (q, k, v)), strict=True)
    return np.concatenate([_in_tiles(*part) for part in parts])


def wrong_ragged_attention__stops_at_an_empty_sequence(q, k, v, cu_seqlens):
    empty = np.flatnonzero(np.diff(cu_seqlens) == 0)
    return ragged_attention(q, k, v, cu_seqlens[: empty[0] + 1] if len(empty) else cu_seqlens)


def wrong_ragged_attention__lets_nan_cross_sequences(q, k, v, cu_seqlens):
    owner = np.searchsorted(cu_seqlens, np.arange(len(q)), side="right")
    return _attend(q, k, v, owner[:, None] == owner) if len(q) else q.copy()


def _paged_with_a_mask(q, keys, values, table, lengths, *, clears_unused):
    slots = table.shape[1] * keys.shape[1]
    k, v = (each[table].reshape(len(q), slots, q.shape[1]) for each in (keys, values))
    is_used = np.arange(slots) < lengths[:, None]
    if clears_unused:
        v = np.where(is_used[..., None], v, 0)
    return _in_tiles(q[:, None], k, v, is_used[:, None])[:, 0]


def right_paged_attention__with_a_mask(*arguments):
    return _paged_with_a_mask(*arguments, clears_unused=True)


def wrong_paged_attention__multiplies_unused_slots_by_zero(*arguments):
    return _paged_with_a_mask(*arguments, clears_unused=False)


def right_merge_states__through_a_sigmoid(a, a_lse, b, b_lse):
    is_empty = np.isneginf(a_lse) & np.isneginf(b_lse)
    a_share, b_share = (1 / (1 + np.exp(gap[:, None])) for gap in (b_lse - a_lse, a_lse - b_lse))
    return np.where(is_empty[:, None], 0, a * a_share + b * b_share)


def wrong_merge_states__nan_if_both_are_empty(a, a_lse, b, b_lse):
    top = np.maximum(a_lse, b_lse)
    a_share, b_share = np.exp(a_lse - top)[:, None], np.exp(b_lse - top)[:, None]
    return (a * a_share + b * b_share) / (a_share + b_share)


def right_rotary__in_float64(x, angles, *, interleaved):
    return rotary(x.astype(float), angles.astype(float), interleaved=interleaved).astype(x.dtype)


def wrong_rotary__takes_rows_to_be_dense(x, angles, *, interleaved):
    dense = np.lib.stride_tricks.as_strided(x, strides=(x.shape[1] * x.itemsize, x.itemsize))
    return rotary(dense, angles, interleaved=interleaved)


def wrong_rotary__angles_in_float16(x, angles, *, interleaved):
    return rotary(x, angles.astype(np.float16).astype(x.dtype), interleaved=interleaved)
