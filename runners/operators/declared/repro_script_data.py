"""A case's inputs, wanted results and bounds as Python source. It runs where the reference does."""

from collections.abc import Iterable
from functools import partial

import ml_dtypes
import numpy as np

from copyhunt.model.case import OperatorCase
from copyhunt.model.layout import Layout, round_up
from copyhunt.runners.operators.base import UndefinedCaseError
from copyhunt.runners.operators.declared.reference import Reference
from copyhunt.runners.operators.declared.trial import image_of, neighbours, values_of
from copyhunt.runners.operators.judging.bounds import Expectation, is_float, widened
from copyhunt.runners.operators.judging.inputs import Values
from copyhunt.runners.operators.judging.judge import Judge
from copyhunt.runners.operators.judging.results import Label
from copyhunt.runners.operators.repro_script import bytes_literal

_MAX_BYTES = 16 << 20
_MOST_SPELLED_OUT = 40  # elements; more are packed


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
        f"{position}: {_array_literal(widened(values))}"
        for position, values in expected.inputs.upstream.items()
    )
    returned = [label for label in expected.wide if label.name == "result"]
    return {
        "before": buffers_source(layout, arrays, alignment),
        "upstream": indented_lines(upstream),
        "wanted": indented_lines(wanted_source(judge, label) for label in labels),
        "result_count": str(len(returned)) if set(returned) & set(labels) else "",
    }


def buffers_source(layout: Layout, arrays: list[Values], alignment: int) -> str:
    image = image_of(layout, arrays)
    buffers = (
        image[start : start + round_up(size, alignment)]
        for start, size in zip(layout.starts, layout.sizes, strict=True)
    )
    return indented_lines(map(bytes_literal, buffers))


def wanted_source(judge: Judge, label: Label) -> str:
    narrow, wide = judge.expected.narrow[label], judge.expected.wide[label]
    dtypes = judge.right_dtypes(narrow) if hasattr(narrow, "dtype") else []
    coarsest = min(dtypes, key=lambda dtype: dtype.itemsize, default=wide.dtype)
    fields = {
        "label": repr(str(label)),
        "name": repr(label.name),
        "position": label.position,
        "dtypes": [dtype.name for dtype in dtypes],
        "values": _array_literal(wide),
        "bound": _array_literal(judge.whole_bound(label, coarsest)),
        "largest": float(ml_dtypes.finfo(coarsest).max) if is_float(wide) else None,
    }
    return f"dict(\n{indented_lines(f'{key}={value}' for key, value in fields.items())}\n)"


def check_fits(size: int) -> None:
    if size > _MAX_BYTES:
        raise UndefinedCaseError(f"a script holds at most {_MAX_BYTES >> 20} MiB of arrays")


def _array_literal(values: Values) -> str:
    dtype = values.dtype.name
    if 0 < values.size <= _MOST_SPELLED_OUT and values.dtype.kind != "c":
        return f'np.array({values.tolist()}, "{dtype}")'
    return f'np.frombuffer({bytes_literal(values)}, "{dtype}").reshape({values.shape})'


def indented_lines(items: Iterable[str]) -> str:
    """The inside of a list or a call, indented."""
    return "\n".join(f"    {line}" for item in items for line in f"{item},".splitlines())
