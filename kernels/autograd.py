"""What PyTorch's autograd must be told about a write that it cannot see."""

import sys
from operator import attrgetter
from typing import Any

from .arrays import library_of

requires_grad = attrgetter("requires_grad")


def torch_tensors(arrays: list[Any], libraries: set[str]) -> list[Any]:
    if "torch" not in libraries:
        return []
    return arrays if len(libraries) == 1 else [a for a in arrays if library_of(a) == "torch"]


def refuse_if_recorded(tensors: list[Any], dsts: list[Any]) -> None:
    """The copy is not differentiable, so it must not happen where autograd would record it."""
    if tensors and sys.modules["torch"].is_grad_enabled() and any(map(requires_grad, tensors)):
        index = next(i for i, dst in enumerate(dsts) if getattr(dst, "requires_grad", False))
        raise ValueError(
            f"foreach_copy: pair {index}: the destination requires grad and the copy is not "
            "differentiable; call it under torch.no_grad()"
        )


def bump_versions(tensors: list[Any]) -> None:
    """Call it after the launch: the GPU then works meanwhile."""
    if tensors:
        sys.modules["torch"].autograd.graph.increment_version(tensors)
