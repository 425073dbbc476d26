"""Quantize each row to float8 with a scale of its own."""

import torch


def wrong(x):
    x = x.float()
    scale = x.abs().amax(1, keepdim=True) / 448  # 0 for a row of zeros, and then 0 / 0
    return (x / scale).clamp(-448, 448).to(torch.float8_e4m3fn), scale


def right(x):
    x = x.float()
    scale = (x.abs().amax(1, keepdim=True) / 448).clamp(min=1e-12)
    return (x / scale).clamp(-448, 448).to(torch.float8_e4m3fn), scale


def reference(x):
    scale = (x.abs().amax(1, keepdim=True) / 448).clamp(min=1e-12)
    return (x / scale).clamp(-448, 448).to(torch.float8_e4m3fn), scale


def coarse(x):
    """Every value is 12% too small."""
    q, scale = right(x)
    return (q.float() * 0.88).to(torch.float8_e4m3fn), scale


def flushed(x):
    """Every value under a tenth of the row's largest becomes 0."""
    q, scale = right(x)
    return torch.where(q.float().abs() < 44.8, 0, q.float()).to(torch.float8_e4m3fn), scale
