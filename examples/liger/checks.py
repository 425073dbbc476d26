"""Plain references for Liger-Kernel's operators, and one adapter."""

import torch
import torch.distributed.tensor  # some releases use it without importing it
from liger_kernel.ops.cross_entropy import LigerCrossEntropyFunction
from torch.nn import functional


def layer_norm(x, weight, bias, eps):
    return functional.layer_norm(x, x.shape[-1:], weight, bias, eps)


def rms_norm(x, weight, eps):
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + eps) * weight


def softmax(x):
    return x.softmax(-1)


def swiglu(gate, up):
    return functional.silu(gate) * up


def geglu(gate, up):
    return functional.gelu(gate, approximate="tanh") * up


def cross_entropy(logits, target):
    return functional.cross_entropy(logits, target)


def liger_cross_entropy(logits, target):
    """It takes class weights, and returns statistics beside the loss."""
    return LigerCrossEntropyFunction.apply(logits, target, None)[0]
