"""What PyTorch's autograd must be told about a write that it cannot see."""

import sys
from operator import attrgetter
from typing import Any

from .arrays import library_of

_requires_grad = attrgetter("requires_grad")


def torch_tensors(arrays: list[Any], libraries: set[str]) -> list[Any]:
    if "torch" not in libraries:
        return []
    return arrays if len(libraries) == 1 else [a for a in arrays if library_of(a) == "torch"]


def announce_write(tensors: list[Any], dsts: list[Any]) -> None:
    """Refuses a write that autograd would have to record, and bumps the version counters."""
    torch = sys.modules["torch"]
    if torch.is_grad_enabled() and any(map(_requires_grad, tensors)):
        index = next(i for i, dst in enumerate(dsts) if getattr(dst, "requires_grad", False))
        raise ValueError(
            f"foreach_copy: pair {index}: the destination requires grad and the copy is not "
            "differentiable; call it under torch.no_grad()"
        )
    torch.autograd.graph.increment_version(tensors)
