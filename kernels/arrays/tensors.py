"""Which of PyTorch's tensors we may write ourselves, and what PyTorch must then be told.

Our kernel writes memory behind PyTorch's back. That is right only for a plain tensor, while
nothing records or intercepts operations. Each test here therefore lists what is known to be
harmless, so that whatever PyTorch adds later goes through PyTorch. one_shot/read_torch.h makes
the same tests in native code.
"""

import sys
from collections.abc import Callable
from functools import cache, reduce
from operator import or_
from typing import Any

from .dtypes import DTYPES, DType
from .libraries import libraries_of, library_of

_PLAIN_KEYS = (
    *("CPU", "CUDA", "AutogradCPU", "AutogradCUDA", "AutocastCPU", "AutocastCUDA"),
    *("ADInplaceOrView", "Negative", "Conjugate"),
)
# Dense means nothing without a device, and PyTorch leaves it behind after some wrappers' calls.
_PLAIN_THREAD_KEYS = ("BackendSelect", "ADInplaceOrView", "Dense")


def torch_tensors(arrays: list[Any]) -> list[Any]:
    libraries = libraries_of(arrays)
    if "torch" not in libraries:
        return []
    return arrays if len(libraries) == 1 else [a for a in arrays if library_of(a) == "torch"]


def dtype_of(tensor: Any) -> DType | None:
    return DTYPES.get(str(tensor.dtype).removeprefix("torch."))


def is_plain(tensor: Any) -> bool:
    """Whether the tensor is strided memory on the host or a CUDA device, and means nothing more."""
    torch = sys.modules["torch"]
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter):
        return False
    is_reachable = tensor.is_cpu or tensor.is_cuda
    return is_reachable and _is_within(torch._C._dispatch_keys(tensor), _PLAIN_KEYS)


def has_lost_its_memory(tensor: Any) -> bool:
    """Whether a plain tensor's storage was freed. Its own address may still be its offset."""
    return bool(tensor.numel() > 0 and tensor.untyped_storage().data_ptr() == 0)


def is_intercepted() -> bool:
    """Whether a mode, a tracer or a transform sees this thread's operations."""
    thread_keys = sys.modules["torch"]._C._dispatch_tls_local_include_set()
    return is_intercepted_in_python() or not _is_within(thread_keys, _PLAIN_THREAD_KEYS)


def is_intercepted_in_python() -> bool:
    """The part of `is_intercepted` that native code cannot see."""
    torch = sys.modules["torch"]
    if torch.autograd.forward_ad._current_level >= 0:
        return True
    if not torch._C._is_torch_function_mode_enabled():
        return False
    from torch.utils._device import DeviceContext  # a default device affects only new tensors

    modes = torch.overrides._get_current_function_mode_stack()
    return not all(isinstance(mode, DeviceContext) for mode in modes)


def refuse_what_autograd_forbids(dsts: list[Any], srcs: list[Any]) -> None:
    """Raises where `torch._foreach_copy_` does, but before anything is written."""
    for index, pair in enumerate(zip(dsts, srcs, strict=True)):
        for role, array in zip(("destination", "source"), pair, strict=True):
            if library_of(array) == "torch" and (objection := _objection_to(array, role)):
                raise ValueError(f"foreach_copy: pair {index}: the {role} {objection}")


def bump_versions(tensors: list[Any]) -> None:
    """Tells autograd of a write. Call it after the launch: the GPU then works meanwhile."""
    if tensors:
        _version_bumper()(tensors)


def _objection_to(tensor: Any, role: str) -> str | None:
    torch = sys.modules["torch"]
    if torch.is_grad_enabled() and tensor.requires_grad:
        return "requires grad and the copy is not differentiable; call it under torch.no_grad()"
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        return "is a dual tensor and the copy is not differentiable"
    if role == "destination" and tensor.is_inference() and not torch.is_inference_mode_enabled():
        return "is an inference tensor; call it under torch.inference_mode()"
    return None


def _is_within(keys: Any, names: tuple[str, ...]) -> bool:
    """Says nothing of the device, since a subtraction removes a key for every device."""
    highest_other = (keys - _key_set(names)).highestPriorityTypeId()
    return bool(highest_other == sys.modules["torch"]._C.DispatchKey.Undefined)


@cache
def _key_set(names: tuple[str, ...]) -> Any:
    native = sys.modules["torch"]._C
    return reduce(or_, (native.DispatchKeySet(native._dispatch_key_parse(name)) for name in names))


@cache
def _version_bumper() -> Callable[[list[Any]], object]:
    torch = sys.modules["torch"]
    increment: Callable[[Any], object] = torch.autograd.graph.increment_version
    if torch.__version__ >= "2.5":
        return increment
    # Before that it took one tensor, and refused those of inference mode, which have no version.
    return lambda tensors: [increment(each) for each in tensors if not each.is_inference()]
