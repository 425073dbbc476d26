"""What is right for each operator of copyhunt.toml, in plain PyTorch."""

from itertools import pairwise

import torch


def _at_least_float32(x):
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _attend(q, k, v, is_causal=False):
    scores = _at_least_float32(q) @ _at_least_float32(k).mT / q.shape[-1] ** 0.5
    if is_causal:
        scores = scores.masked_fill(torch.ones_like(scores, dtype=bool).triu(1), -torch.inf)
    return (scores.softmax(-1) @ _at_least_float32(v)).to(q.dtype)


def attention(query, key, value, is_causal, enable_gqa):
    group = query.shape[1] // key.shape[1]
    key, value = (each.repeat_interleave(group, 1) for each in (key, value))
    return _attend(query, key, value, is_causal)


def ragged_attention(q, k, v, cu_seqlens, max_seqlen):
    out = torch.empty_like(q)
    for start, end in pairwise(cu_seqlens.tolist()):
        by_head = (each[start:end].transpose(0, 1) for each in (q, k, v))
        out[start:end] = _attend(*by_head).transpose(0, 1)
    return out


def paged_inputs(rng, keys, values, block_table, **_):
    batch, pages = block_table.shape
    table = torch.tensor(rng.permutation(len(keys))[: batch * pages]).reshape(batch, pages)
    slots = pages * keys.shape[1]
    lengths = torch.tensor(rng.integers(1, slots + 1, batch))
    is_used = torch.zeros(keys.shape[:2], dtype=bool)
    is_used[table] = (torch.arange(slots) < lengths[:, None]).reshape(batch, pages, -1)
    keys[~is_used] = values[~is_used] = torch.nan
    return {"keys": keys, "values": values, "block_table": table, "lengths": lengths}


def paged_attention(q, keys, values, block_table, lengths):
    rows = []
    for query, pages, length in zip(q, block_table.long(), lengths.tolist(), strict=True):
        k, v = (each[pages].flatten(0, 1)[:length] for each in (keys, values))
        rows.append(_attend(query[None], k, v))
    return torch.cat(rows)


def rotary(x, angles, position_ids, interleaved, out):
    half, angles = x.shape[-1] // 2, angles[position_ids, None]
    first = slice(0, None, 2) if interleaved else slice(half)
    second = slice(1, None, 2) if interleaved else slice(half, None)
    out[..., first] = x[..., first] * angles.cos() - x[..., second] * angles.sin()
    out[..., second] = x[..., second] * angles.cos() + x[..., first] * angles.sin()


def to_fp8(x, largest):
    x = _at_least_float32(x)
    if largest is None:
        largest = x.abs().amax(1, keepdim=True).clamp(min=1e-10)
    scale = largest / 448
    return {"values": (x / scale).clamp(-448, 448).to(torch.float8_e4m3fn), "scale": scale}


def to_int4(x, group_size):
    groups = _at_least_float32(x).unflatten(1, (-1, group_size))
    scale = groups.abs().amax(2, keepdim=True).clamp(min=1e-10) / 7
    nibbles = ((groups / scale).round() + 8).to(torch.uint8).flatten(1)
    return nibbles[:, 0::2] + 16 * nibbles[:, 1::2], scale[..., 0]


def route(logits, k):
    weights, ids = _at_least_float32(logits).softmax(1).topk(k)
    return {"ids": ids, "weights": weights}


def experts_differ(results, logits, k):
    ids = results["ids"].sort().values
    assert (ids[:, 1:] != ids[:, :-1]).all(), "an expert was chosen twice"


def drawn_from_the_top(tokens, probabilities, top_k):
    chances = probabilities.gather(1, tokens[:, None])
    assert (chances > 0).all(), "a token with no chance was drawn"
    assert ((probabilities > chances).sum(1) < top_k).all(), "a token is not among the best"
