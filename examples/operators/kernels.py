"""Stand-ins for your kernels, in PyTorch. Each takes what such a kernel usually does."""

from dataclasses import dataclass

import torch


@dataclass
class Quantized:
    values: torch.Tensor
    scale: torch.Tensor


def ragged_attention(q, k, v, cu_seqlens, *, max_seqlen):
    lengths = cu_seqlens.diff().tolist()
    assert max(lengths) <= max_seqlen
    sequences = zip(*(each.float().split(lengths) for each in (q, k, v)), strict=True)
    return torch.cat([_attend(*each) for each in sequences]).to(q.dtype)


def _attend(q, k, v):
    scores = torch.einsum("qhd,khd->hqk", q * q.shape[-1] ** -0.5, k)
    return torch.einsum("hqk,khd->qhd", scores.softmax(-1), v)


def paged_attention(q, keys, values, block_table, lengths):
    k, v = (each[block_table.long()].flatten(1, 2).float() for each in (keys, values))
    is_unused = torch.arange(k.shape[1], device=q.device) >= lengths[:, None]
    scores = (k * q.float()[:, None]).sum(-1) * q.shape[-1] ** -0.5
    weights = scores.masked_fill(is_unused, -torch.inf).softmax(-1)
    return (weights[..., None] * v.masked_fill(is_unused[..., None], 0)).sum(1).to(q.dtype)


def rotary(x, angles, position_ids, interleaved, out):
    pairs = x.float().unflatten(-1, (-1, 2) if interleaved else (2, -1))
    first, second = pairs.unbind(-1 if interleaved else -2)
    cos, sin = (turn(angles)[position_ids, None] for turn in (torch.cos, torch.sin))
    turned = (first * cos - second * sin, second * cos + first * sin)
    out.copy_(torch.stack(turned, -1 if interleaved else -2).flatten(-2))


def to_fp8(x, largest=None):
    x = x.float()
    largest = x.abs().amax(1, keepdim=True).clamp(min=1e-10) if largest is None else largest
    return Quantized((x * (448 / largest)).clamp(-448, 448).to(torch.float8_e4m3fn), largest / 448)


def to_int4(x, group_size):
    groups = x.float().unflatten(1, (-1, group_size))
    largest = groups.abs().amax(2, keepdim=True).clamp(min=1e-10)
    nibbles = ((groups * (7 / largest)).round() + 8).to(torch.uint8).flatten(1)
    return nibbles[:, 0::2] | nibbles[:, 1::2] << 4, largest[..., 0] / 7


def route(logits, k):
    shares = logits.float().softmax(1)
    ids = shares.argsort(dim=1, descending=True, stable=True)[:, :k]
    return {"ids": ids, "weights": shares.gather(1, ids)}


def sample(probabilities, top_k):
    shares, ids = probabilities.topk(top_k)
    winners = (shares / torch.empty_like(shares).exponential_()).argmax(1, keepdim=True)
    return ids.gather(1, winners)[:, 0]
