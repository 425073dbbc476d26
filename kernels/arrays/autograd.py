"""What PyTorch's autograd must be told about a write that it cannot see."""

import sys
from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import Any

from .reading import libraries_of, library_of

requires_grad = attrgetter("requires_grad")


def torch_tensors(arrays: list[Any]) -> list[Any]:
    libraries = libraries_of(arrays)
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
        _version_bumper()(tensors)


@cache
def _version_bumper() -> Callable[[list[Any]], object]:
    torch = sys.modules["torch"]
    increment: Callable[[Any], object] = torch.autograd.graph.increment_version
    if torch.__version__ >= "2.5":
        return increment
    # Before that it took one tensor, and refused those of inference mode, which have no version.
    return lambda tensors: [increment(each) for each in tensors if not each.is_inference()]
