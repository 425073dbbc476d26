"""Decides which observations are the same fault, within a run and from one revision to the next."""

import re

from copyhunt.analysis.fingerprints import fingerprint
from copyhunt.case import ITEMSIZES, Array, Case
from copyhunt.report import Fault
from copyhunt.runners.reference.layout import Layout
from copyhunt.runners.sources import Sources, own_frame

# These have no line. What tells them apart is the smallest case that shows them.
KINDS_WITHOUT_A_LINE = ("wrong_value", "source_changed")

_VARYING_WORDS = re.compile("|".join([*sorted(ITEMSIZES, reverse=True), r"0x\w+", r"\d+"]))


def fingerprint_by_place(fault: Fault, sources: Sources) -> str:
    if frame := own_frame(fault):
        return fingerprint(fault.kind, fault.access, *sources.identity(frame))
    if fault.kind in ("error", "crash"):
        return fingerprint(fault.kind, _VARYING_WORDS.sub("", fault.message)[:60])
    # One kernel template has many instances, so its arguments are left out.
    function = next((f.function for f in fault.stack if f.function and not f.file), "")
    return fingerprint(fault.kind, fault.access, re.split("[<(]", function)[0])


def fingerprint_by_case(fault: Fault, smallest: Case) -> str:
    """Leaves out sizes, which a race or a retuned tile would change."""
    if overlap := Layout(smallest).overlap():
        return fingerprint(fault.kind, overlap)
    pairs = {
        (p.src.dtype, p.dst.dtype, _layout(p.dst) | _layout(p.src), p.src.shape != p.dst.shape)
        for p in smallest.pairs
    }
    traits = sorted((src, dst, sorted(layout), broadcast) for src, dst, layout, broadcast in pairs)
    return fingerprint(fault.kind, smallest.call, len(smallest.pairs) > 1, traits)


def _layout(array: Array) -> frozenset[str]:
    traits = {
        "empty": array.elements == 0,
        "0-d": not array.shape,
        "offset": array.offset > 0,
        "shared": array.buffer is not None,
        "lazy": array.conjugate or array.negative,
        "permuted": array.strides is not None and array.is_dense,
        "strided": not array.is_dense,
    }
    return frozenset(name for name, holds in traits.items() if holds)
