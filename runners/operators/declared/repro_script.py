"""Writes a declared operator's case as a script that needs no copyhunt."""

import numpy as np

from copyhunt.config.declaration import Declaration
from copyhunt.model.case import OperatorCase
from copyhunt.model.layout import Layout
from copyhunt.runners.operators.declared.calling import Callee
from copyhunt.runners.operators.declared.gradients import differentiated_names
from copyhunt.runners.operators.declared.trial import Verdict
from copyhunt.runners.operators.judging.bounds import widened
from copyhunt.runners.operators.judging.judge import Judge
from copyhunt.runners.operators.judging.script_source import (
    argument_sources,
    array_literal,
    buffers_source,
    case_context,
    check_fits,
    indented_lines,
    wanted_source,
)
from copyhunt.runners.operators.parts import WithReference
from copyhunt.runners.operators.repro_script import ScriptSubject, render_script


def repro_script(declaration: Declaration, case: OperatorCase, subject: ScriptSubject) -> str:
    entry_module, _, function = subject.entry.partition(":")
    judge_module = (declaration.judge or "").partition(":")[0]
    earlier = case.earlier_case
    written = {spec.name: spec.role for spec in declaration.arrays if spec.role in ("out", "inout")}
    return render_script(
        "declared",
        subject,
        operator=declaration.name,
        adapters=declaration.adapters,
        entry_module=entry_module,
        function=function,
        check_modules=declaration.check_modules,
        imports=declaration.recording.imports if declaration.recording else (),
        has_reference=declaration.reference is not None,
        judge=declaration.judge,
        judge_text=declaration.check_texts.get(judge_module),
        roles=written,
        differentiated=list(differentiated_names(declaration, case)) if case.backward else [],
        earlier_calls=case.earlier_calls,
        earlier_arguments=earlier and argument_sources(earlier, subject, "earlier constant"),
        **case_context(case, subject),
    )


def script_data(
    operator: WithReference, verdict: Verdict, entry: Callee, case: OperatorCase
) -> dict[str, str]:
    """It runs in the subject's process, which has the signatures and the reference."""
    layout, alignment = Layout(case), operator.alignment
    check_fits(sum(layout.sizes))
    reference = verdict.reference
    data = {
        "before": buffers_source(layout, verdict.before, alignment),
        "by_name": repr(entry.by_name),
    }
    data |= {f"constant {name}": repr(value) for name, value in verdict.inputs.constants.items()}
    if case.earlier_calls:
        data["other_values"] = buffers_source(layout, operator.decoy_image(case, layout), alignment)
    if earlier := case.earlier_case:
        check_fits(sum((its_layout := Layout(earlier)).sizes))
        data["earlier"] = buffers_source(
            its_layout, operator.initial_image(earlier, its_layout), alignment
        )
        constants = reference.inputs_for(earlier).constants if reference.declaration.inputs else {}
        data |= {f"earlier constant {name}": repr(value) for name, value in constants.items()}
    if verdict.compares_values:
        data |= _wanted(verdict.judge) | {"fields": repr(reference.result_fields)}
    if reference.declaration.judge:
        library, by_name = reference.way_to_call_the_judge(case, verdict.inputs)
        data |= {"judge_library": library, "judge_by_name": repr(by_name)}
    return data


def _wanted(judge: Judge) -> dict[str, str]:
    expected = judge.expected
    labels = [label for label, wide in expected.wide.items() if wide is not None]
    check_fits(sum(np.asarray(expected.narrow[label]).nbytes for label in labels))
    upstream = (
        f"{position}: {array_literal(widened(values))}"
        for position, values in expected.inputs.upstream.items()
    )
    returned = [label for label in expected.wide if label.name == "result"]
    return {
        "upstream": indented_lines(upstream),
        "wanted": indented_lines(wanted_source(judge, label) for label in labels),
        "result_count": str(len(returned)) if set(returned) & set(labels) else "",
    }
