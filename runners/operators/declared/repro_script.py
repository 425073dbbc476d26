"""Writes a declared operator's case as a script that needs no copyhunt."""

from collections import defaultdict
from typing import Any

from copyhunt.config.declaration import Declaration
from copyhunt.model.case import OperatorCase
from copyhunt.model.layout import Layout
from copyhunt.runners.operators.base import ScriptSubject
from copyhunt.runners.operators.declared.gradients import GRADIENT_OF, differentiated_names
from copyhunt.runners.operators.repro_script import render_script


def repro_script(declaration: Declaration, case: OperatorCase, subject: ScriptSubject) -> str:
    entry_module, _, function = subject.entry.partition(":")
    return render_script(
        "declared",
        subject,
        operator=declaration.name,
        adapters=declaration.adapters,
        entry_module=entry_module,
        function=function,
        reference_module=declaration.reference.partition(":")[0],
        differentiated=list(differentiated_names(declaration, case)) if case.backward else [],
        **case_context(case, subject),
    )


def case_context(case: OperatorCase, subject: ScriptSubject) -> dict[str, Any]:
    """What the template needs to make the arguments, and to see which bytes may change."""
    layout = Layout(case)
    names = [argument.name for argument in case.arguments for _ in argument.arrays]
    views = [_view(layout, index) for index in range(len(layout.arrays))]
    arguments = {
        argument.name: _source_of(value) if argument.arrays or argument.is_list else repr(value)
        for argument, value in zip(case.arguments, case.bind(views), strict=True)
    }
    written = defaultdict(list)
    for index in (*layout.with_role("out"), *layout.with_role("inout")):
        array = layout.arrays[index]
        place = array.itemsize, array.shape, array.steps, array.first
        written[layout.buffer_of[index]].append(place)
    owners = {buffer: names[index] for index, buffer in layout.buffer_of.items()}
    return {
        "is_packed": any("zlib" in literal for literal in subject.data.values()),
        "arguments": arguments,
        "owners": list(owners.values()),
        "written": dict(written),
        "gradient_of": GRADIENT_OF,
    }


def _view(layout: Layout, index: int) -> str:
    array = layout.arrays[index]
    buffer = f"buffers[{layout.buffer_of[index]}]" if array.elements else "None"
    return f'view({buffer}, "{array.dtype}", {array.shape}, {array.steps}, {array.first})'


def _source_of(views: str | list[str]) -> str:
    if isinstance(views, str):
        return views
    return "[\n" + "".join(f"    {view},\n" for view in views) + "]"
