"""Quantize each row to int8. Kernels multiply by 127 / amax; references divide by amax / 127."""

import torch


def _scaled(x):
    x = x.float()
    amax = x.abs().amax(1, keepdim=True).clamp(min=1e-10)
    return x * (127 / amax), amax / 127


def wrong(x):
    y, scale = _scaled(x)
    return y.trunc().clamp(-128, 127).to(torch.int8), scale  # truncates in place of rounding


def right(x):
    y, scale = _scaled(x)
    return y.round().clamp(-128, 127).to(torch.int8), scale


def reference(x):
    x = x.to(torch.promote_types(x.dtype, torch.float32))
    scale = x.abs().amax(1, keepdim=True).clamp(min=1e-10) / 127
    return (x / scale).round().clamp(-128, 127).to(torch.int8), scale
