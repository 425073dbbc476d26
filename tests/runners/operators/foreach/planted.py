"""Changes to PyTorch's list forms. A subject's process imports this file as its sitecustomize."""

import os

import torch

FULL_LAUNCH = 110
LIBRARY = torch.library.Library("aten", "FRAGMENT")


def replace(names, wrapper):
    for name in names:
        real = getattr(torch, f"_foreach_{name}")
        setattr(torch, f"_foreach_{name}", lambda *a, real=real, **k: wrapper(real, *a, **k))


def past_a_full_launch():
    """The second launch is never made."""

    def first_launch_only(real, *arguments, **keywords):
        real(*(a[:FULL_LAUNCH] if isinstance(a, list) else a for a in arguments), **keywords)

    replace(["neg_", "lerp_", "sub_"], first_launch_only)


def in_promotion():
    """A float scalar is cast to the integer dtype of the tensors."""

    def truncating(real, tensors, other, **keywords):
        if isinstance(other, float) and tensors[0].dtype in (torch.int32, torch.int64):
            return [each.float() for each in real(tensors, int(other))]
        return real(tensors, other, **keywords)

    replace(["add", "mul"], truncating)


def in_two_operations():
    """Two causes, since the operations share no code that either fault needs."""
    replace(["sin", "sin_", "cos"], lambda real, tensors: real([t * 1.01 for t in tensors]))


def without_a_refusal():
    def lenient(real, tensors):
        if tensors[0].dtype != torch.bool:
            return real(tensors)
        return [~each for each in tensors]

    replace(["neg"], lenient)


def new_operations():
    for name, single in {"square": torch.square, "unheard_of": torch.abs}.items():
        LIBRARY.define(f"_foreach_{name}(Tensor[] self) -> Tensor[]")
        LIBRARY.impl(
            f"_foreach_{name}",
            lambda tensors, single=single: [single(each) for each in tensors],
            "CompositeExplicitAutograd",
        )


for change in os.environ.get("PLANTED", "").split():
    globals()[change]()
