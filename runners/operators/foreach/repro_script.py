"""Writes a case as a script that calls the list form and the loop, and needs no copyhunt."""

from copyhunt.model.case import OperatorCase
from copyhunt.model.layout import Layout
from copyhunt.runners.operators.foreach.calls import LISTED_KINDS, Calls
from copyhunt.runners.operators.foreach.loop import Loop, LoopRefusesError
from copyhunt.runners.operators.foreach.overloads import PREFIX
from copyhunt.runners.operators.judging.images import image_of
from copyhunt.runners.operators.judging.results import RESULT
from copyhunt.runners.operators.judging.script_source import (
    buffers_source,
    case_context,
    check_fits,
    indented_lines,
    wanted_source,
)
from copyhunt.runners.operators.repro_script import ScriptSubject, render_script


def script_data(loop: Loop, layout: Layout) -> dict[str, str]:
    """It runs in the subject's process, which knows the overload's schema."""
    check_fits(sum(layout.sizes))
    try:
        loop.results()
        wanted = [wanted_source(step.judge(), step.label) for step in loop.steps]
    except LoopRefusesError:
        wanted = []
    calls = loop.calls
    returns_results = wanted and loop.steps[0].label.name == RESULT
    return {
        "before": buffers_source(layout, image_of(layout, loop.arrays), alignment=1),
        "wanted": indented_lines(wanted),
        "result_count": str(calls.count) if returns_results else "",
        "list_form": _list_form_source(calls),
        "loop": _loop_source(calls),
        "written": calls.parameters[0].name if calls.overload.is_in_place else "",
        **{f"constant {name}": repr(value) for name, value in calls.constants.items()},
    }


def repro_script(case: OperatorCase, subject: ScriptSubject) -> str:
    context = case_context(case, subject)
    return render_script("foreach", subject, operator=f"torch.{PREFIX}{case.operator}", **context)


def _list_form_source(calls: Calls) -> str:
    arguments = []
    for parameter in calls.parameters:
        value = parameter.name
        if parameter.kind == "packed_scalars":
            value = f"torch.from_numpy(np.array({value}))"
        arguments.append(f"{parameter.name}={value}" if parameter.is_keyword else value)
    return f"torch.{calls.list_name}({', '.join(arguments)})"


def _loop_source(calls: Calls) -> str:
    arguments, lists = [], calls.overload.named(*LISTED_KINDS)
    for parameter in calls.parameters:
        value = f"{parameter.name}_i" if parameter.name in lists else parameter.name
        if parameter.kind == "tensors":
            value += ".clone()"
        keyword = calls.single_keyword(parameter)
        arguments.append(f"{keyword}={value}" if keyword else value)
    items = ", ".join(f"{name}_i" for name in lists)
    source = f"zip({', '.join(lists)}, strict=True)" if len(lists) > 1 else lists[0]
    return f"[torch.{calls.single_name}({', '.join(arguments)}) for {items} in {source}]"
