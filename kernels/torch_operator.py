"""The copy as an operator of PyTorch's, which `torch.compile` can put in a graph."""

import torch

from .api import foreach_copy
from .arrays.autograd import refuse_if_recorded

Tensors = list[torch.Tensor]

# A process can hold several revisions of this package, each under another name.
_NAMESPACE = __name__.replace(".", "_")


def _copy(dsts: Tensors, srcs: Tensors, arch: str | None) -> None:
    with torch.no_grad():
        foreach_copy(dsts, srcs, arch=arch)


_library = torch.library.Library(_NAMESPACE, "DEF")
_library.define("foreach_copy(Tensor(a!)[] dsts, Tensor[] srcs, str? arch) -> ()")
_library.impl("foreach_copy", _copy, "CompositeExplicitAutograd")
_library.impl("foreach_copy", lambda *_: None, "Meta")
_operator = getattr(torch.ops, _NAMESPACE).foreach_copy.default


def traced_copy(dsts: Tensors, srcs: Tensors, arch: str | None) -> None:
    """Runs while the graph is traced.

    The compiler takes an operator to read all of its inputs before it writes any. So a pair
    whose source an earlier pair may have written starts another call.
    """
    refuse_if_recorded(dsts, dsts)
    if torch.__version__ < "2.5":  # which cannot compile an operator that writes to a list
        for dst, src in zip(dsts, srcs, strict=True):
            dst.copy_(src)
        return
    first = 0
    written: set[int] = set()
    for index, (dst, src) in enumerate(zip(dsts, srcs, strict=True)):
        if src.untyped_storage()._cdata in written:
            _operator(dsts[first:index], srcs[first:index], arch)
            first, written = index, set()
        written.add(dst.untyped_storage()._cdata)
    _operator(dsts[first:], srcs[first:], arch)


torch.compiler.allow_in_graph(traced_copy)
