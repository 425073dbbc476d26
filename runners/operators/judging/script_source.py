"""A case's arguments, wanted results and bounds as Python source, for a stand-alone script."""

from ast import literal_eval
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import ml_dtypes

from copyhunt.model.case import OperatorCase
from copyhunt.model.layout import Bytes, Layout, round_up
from copyhunt.runners.operators.errors import UndefinedCaseError
from copyhunt.runners.operators.judging.bias import LEAST_SCORE
from copyhunt.runners.operators.judging.bounds import is_float
from copyhunt.runners.operators.judging.inputs import Values
from copyhunt.runners.operators.judging.judge import Judge
from copyhunt.runners.operators.judging.results import GRADIENT_OF, Label
from copyhunt.runners.operators.repro_script import ScriptSubject, bytes_literal

_MAX_BYTES = 16 << 20
_MOST_SPELLED_OUT = 40  # elements; more are packed


def buffers_source(layout: Layout, image: Bytes, alignment: int) -> str:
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
        "values": array_literal(wide),
        "bound": array_literal(judge.whole_bound(label, coarsest)),
        "largest": float(ml_dtypes.finfo(coarsest).max) if is_float(wide) else None,
        "most_bias": judge.most_bias(label, coarsest) if is_float(wide) else None,
    }
    return f"dict(\n{indented_lines(f'{key}={value}' for key, value in fields.items())}\n)"


def check_fits(size: int) -> None:
    if size > _MAX_BYTES:
        raise UndefinedCaseError(f"a script holds at most {_MAX_BYTES >> 20} MiB of arrays")


def array_literal(values: Values) -> str:
    dtype = values.dtype.name
    if 0 < values.size <= _MOST_SPELLED_OUT and values.dtype.kind != "c":
        return f'np.array({values.tolist()}, "{dtype}")'
    return f'np.frombuffer({bytes_literal(values)}, "{dtype}").reshape({values.shape})'


def indented_lines(items: Iterable[str]) -> str:
    """The inside of a list or a call, indented."""
    return "\n".join(f"    {line}" for item in items for line in f"{item},".splitlines())


def case_context(case: OperatorCase, subject: ScriptSubject) -> dict[str, Any]:
    """What the template needs to make the arguments, and to see which bytes may change."""
    layout = Layout(case)
    names = [argument.name for argument in case.arguments for _ in argument.arrays]
    written = defaultdict(list)
    for index in layout.with_role("out", "inout", "workspace"):
        array = layout.arrays[index]
        place = array.itemsize, array.shape, array.steps, array.first
        written[layout.buffer_of[index]].append(place)
    owners = {buffer: names[index] for index, buffer in layout.buffer_of.items()}
    return {
        "is_packed": any("zlib" in literal for literal in subject.data.values()),
        "arguments": argument_sources(case, subject, "constant"),
        "shared": {each.name: each.same_as for each in case.arguments if each.same_as},
        "workspaces": [layout.buffer_of[index] for index in layout.with_role("workspace")],
        "least_score": LEAST_SCORE,
        "owners": list(owners.values()),
        "written": dict(written),
        "gradient_of": GRADIENT_OF,
    }


def argument_sources(case: OperatorCase, subject: ScriptSubject, key: str) -> dict[str, str]:
    """Under `key` and its name, the subject's data may have an argument's source."""
    layout, sources = Layout(case), {}
    views = [_view(layout, index) for index in range(len(layout.arrays))]
    for argument, value in zip(case.arguments, case.bind(views), strict=True):
        if argument.type == "float":
            source = f"float({value!r})"
        elif argument.type == "literal":
            source = repr(literal_eval(str(value)))
        elif argument.type == "enum":
            source = f"pkgutil.resolve_name({value!r})"
        elif argument.type == "dtype":
            source = f"torch.{value}" if subject.library == "torch" else f'np.dtype("{value}")'
        else:
            has_arrays = argument.arrays or argument.is_list or argument.same_as
            source = _source_of(value) if has_arrays else repr(value)
        sources[argument.name] = subject.data.get(f"{key} {argument.name}", source)
    return sources


def _view(layout: Layout, index: int) -> str:
    array = layout.arrays[index]
    buffer = f"buffers[{layout.buffer_of[index]}]" if array.elements else "None"
    return f'view({buffer}, "{array.dtype}", {array.shape}, {array.steps}, {array.first})'


def _source_of(views: str | list[str]) -> str:
    if isinstance(views, str):
        return views
    return "[\n" + "".join(f"    {view},\n" for view in views) + "]"
