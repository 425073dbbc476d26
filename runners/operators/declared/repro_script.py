"""Writes a declared operator's case as a script that needs no copyhunt."""

from functools import partial

import numpy as np

from copyhunt.config.declaration import Declaration
from copyhunt.model.case import OperatorCase
from copyhunt.model.layout import Layout
from copyhunt.runners.operators.declared.gradients import differentiated_names
from copyhunt.runners.operators.declared.reference import Reference
from copyhunt.runners.operators.declared.trial import neighbours, values_of
from copyhunt.runners.operators.judging.bounds import Expectation, widened
from copyhunt.runners.operators.judging.judge import Judge
from copyhunt.runners.operators.judging.script_source import (
    array_literal,
    buffers_source,
    case_context,
    check_fits,
    indented_lines,
    wanted_source,
)
from copyhunt.runners.operators.repro_script import ScriptSubject, render_script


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


def script_data(
    reference: Reference, case: OperatorCase, layout: Layout, alignment: int
) -> dict[str, str]:
    check_fits(sum(layout.sizes))
    arrays = values_of(reference.declaration, case)
    expected = Expectation(reference, case, arrays, partial(neighbours, reference, case))
    labels = [label for label, wide in expected.wide.items() if wide is not None]
    check_fits(sum(np.asarray(expected.narrow[label]).nbytes for label in labels))
    judge = Judge(expected, reference.declaration.tolerance)
    upstream = (
        f"{position}: {array_literal(widened(values))}"
        for position, values in expected.inputs.upstream.items()
    )
    returned = [label for label in expected.wide if label.name == "result"]
    return {
        "before": buffers_source(layout, arrays, alignment),
        "upstream": indented_lines(upstream),
        "wanted": indented_lines(wanted_source(judge, label) for label in labels),
        "result_count": str(len(returned)) if set(returned) & set(labels) else "",
    }
