"""Writes a case as a script that needs no copyhunt, for a bug report upstream."""

import numpy as np

from copyhunt.model.case import CopyCase
from copyhunt.model.layout import Layout
from copyhunt.runners.operators.copy.reference.images import expectation
from copyhunt.runners.operators.repro_script import (
    MAX_HEX_BYTES,
    ScriptSubject,
    bytes_literal,
    render_script,
)
from copyhunt.support.errors import InputError

_MAX_BYTES = 64 << 20

_BUILT_IN_CALLS = {
    "torch": "torch._foreach_copy_(dsts, srcs)",
    "torch-loop": "for dst, src in zip(dsts, srcs):\n    dst.copy_(src)",
    "cupy-loop": 'for dst, src in zip(dsts, srcs):\n    cupy.copyto(dst, src, casting="unsafe")',
}


def repro_script(case: CopyCase, subject: ScriptSubject) -> str:
    layout = Layout(case)
    if layout.total > _MAX_BYTES:
        raise InputError(f"a script holds at most {_MAX_BYTES >> 20} MiB of arrays", "script")
    if case.call != "once":
        raise InputError(f"a script makes one plain call, and this case is {case.call!r}", "script")
    images = expectation(case, layout)
    numbers = range(len(layout.sizes))
    before, after, leeway = ([layout.buffer(image, n) for n in numbers] for image in images)
    module, _, function = subject.entry.partition(":")
    built_in = _BUILT_IN_CALLS.get(subject.built_in or "")
    return render_script(
        "copy",
        subject,
        earlier_calls=case.earlier_calls,
        module=None if built_in else module,
        call=built_in or f"{module}.{function}(dsts, srcs)",
        arrays=[(layout.buffer_of.get(index), array) for index, array in enumerate(layout.arrays)],
        before=map(bytes_literal, before),
        after=map(bytes_literal, after),
        free={n: np.flatnonzero(free).tolist() for n, free in enumerate(leeway) if free.any()},
        is_packed=any(size > MAX_HEX_BYTES for size in layout.sizes),
    )
