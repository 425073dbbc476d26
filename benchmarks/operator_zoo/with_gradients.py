"""PyTorch operators with a backward pass of their own, and their references."""

from functools import partial

import torch
from torch.nn import functional


def torch_layer_norm(x, weight, bias, eps):
    return functional.layer_norm(x, x.shape[-1:], weight, bias, eps)


def torch_softmax(x):
    return x.softmax(-1)


def torch_row_max(x):
    return x.amax(-1)


def torch_swiglu(gate, up):
    return functional.silu(gate) * up


def torch_cross_entropy(logits, target):
    return functional.cross_entropy(logits, target, reduction="none")


class LayerNorm(torch.autograd.Function):
    @staticmethod
    def forward(context, fault, x, weight, bias, eps):
        centred = x.float() - x.float().mean(-1, keepdim=True)
        scale = torch.rsqrt(centred.square().mean(-1, keepdim=True) + eps)
        context.save_for_backward(centred * scale, scale, weight.float())
        context.fault = fault
        return (centred * scale * weight.float() + bias.float()).to(x.dtype)

    @staticmethod
    def backward(context, upstream):
        normal, scale, weight = context.saved_tensors
        wide = upstream.float()
        mean = (wide * weight).mean(-1, keepdim=True)
        # In float64, as a fused multiply-add does not round its product.
        centred = (wide.double() * weight - mean).float()
        along = (wide * weight * normal).mean(-1, keepdim=True)
        if context.fault == "no variance term":
            along = 0
        rows = slice(1024 if context.fault == "first rows only" else None)
        gradients = (centred - normal * along) * scale, (wide * normal)[rows].sum(0), wide.sum(0)
        return None, *(each.to(upstream.dtype) for each in gradients), None


class CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(context, fault, logits, target):
        logsumexp = logits.float().logsumexp(-1)
        context.save_for_backward(logits, target, logsumexp)
        context.fault = fault
        return (logsumexp - logits.float().gather(1, target[:, None])[:, 0]).to(logits.dtype)

    @staticmethod
    def backward(context, upstream):
        logits, target, logsumexp = context.saved_tensors
        gradient = torch.exp(logits.float() - logsumexp[:, None])
        gradient[torch.arange(len(target), device=target.device), target] -= 1
        if context.fault != "ignores upstream":
            gradient *= upstream.float()[:, None]
        return None, gradient.to(logits.dtype), None


def _softmax_through_logsumexp(x):
    return torch.exp(x.float() - x.float().logsumexp(-1, keepdim=True)).to(x.dtype)


def _row_max_by_the_last_of_equals(x):
    return x.flip(-1).max(-1).values


def _swiglu_step_by_step(gate, up):
    return gate * (torch.sigmoid(gate) * up)


def _swiglu_with_a_constant_sigmoid(gate, up):
    return (gate.float() * torch.sigmoid(gate.float()).detach() * up.float()).to(gate.dtype)


def _swiglu_without_a_gradient(gate, up):
    return functional.silu(gate) * up.detach()


right_torch_layer_norm__fused_backward = partial(LayerNorm.apply, None)
right_torch_cross_entropy__from_logsumexp = partial(CrossEntropy.apply, None)
right_torch_softmax__through_logsumexp = _softmax_through_logsumexp
right_torch_row_max__by_the_last_of_equals = _row_max_by_the_last_of_equals
right_torch_swiglu__step_by_step = _swiglu_step_by_step

wrong_torch_layer_norm__no_variance_term = partial(LayerNorm.apply, "no variance term")
wrong_torch_layer_norm__weight_from_the_first_rows = partial(LayerNorm.apply, "first rows only")
wrong_torch_cross_entropy__ignores_upstream = partial(CrossEntropy.apply, "ignores upstream")
wrong_torch_swiglu__constant_sigmoid = _swiglu_with_a_constant_sigmoid
wrong_torch_swiglu__no_gradient_for_up = _swiglu_without_a_gradient
