"""A case's inputs, wanted results and bounds as Python source. It runs where the reference does."""

from collections.abc import Iterable
from functools import partial

import ml_dtypes
import numpy as np

from copyhunt.model.case import OperatorCase
from copyhunt.runners.operators.base import UndefinedCaseError
from copyhunt.runners.operators.declared.bounds import Expectation, is_float, widened
from copyhunt.runners.operators.declared.inputs import Values
from copyhunt.runners.operators.declared.judge import Judge
from copyhunt.runners.operators.declared.reference import Reference
from copyhunt.runners.operators.declared.results import Label
from copyhunt.runners.operators.declared.trial import image_of, neighbours, values_of
from copyhunt.runners.operators.layout import Layout, round_up
from copyhunt.runners.operators.repro_script import bytes_literal

_MAX_BYTES = 16 << 20
_MOST_SPELLED_OUT = 40  # elements; more are packed


def script_data(
    reference: Reference, case: OperatorCase, layout: Layout, alignment: int
) -> dict[str, str]:
    _check_fits(sum(layout.sizes))
    arrays = values_of(reference.declaration, case)
    expected = Expectation(reference, case, arrays, partial(neighbours, reference, case))
    labels = [label for label, wide in expected.wide.items() if wide is not None]
    _check_fits(sum(np.asarray(expected.narrow[label]).nbytes for label in labels))
    image = image_of(layout, arrays)
    buffers = (
        image[start : start + round_up(size, alignment)]
        for start, size in zip(layout.starts, layout.sizes, strict=True)
    )
    judge = _JudgeInAdvance(expected, reference.declaration.tolerance)
    upstream = (
        f"{position}: {_array_literal(widened(values))}"
        for position, values in expected.inputs.upstream.items()
    )
    returned = [label for label in expected.wide if label.name == "result"]
    return {
        "before": _lines(map(bytes_literal, buffers)),
        "upstream": _lines(upstream),
        "wanted": _lines(map(judge.wanted, labels)),
        "result_count": str(len(returned)) if set(returned) & set(labels) else "",
    }


class _JudgeInAdvance(Judge):
    """Says what it would accept, before there is a result."""

    def wanted(self, label: Label) -> str:
        narrow, wide = self._expected.narrow[label], self._expected.wide[label]
        dtypes = self._right_dtypes(narrow) if hasattr(narrow, "dtype") else []
        coarsest = min(dtypes, key=lambda dtype: dtype.itemsize, default=wide.dtype)
        fields = {
            "label": repr(str(label)),
            "name": repr(label.name),
            "position": label.position,
            "dtypes": [dtype.name for dtype in dtypes],
            "values": _array_literal(wide),
            "bound": _array_literal(self._whole_bound(label, coarsest)),
            "largest": float(ml_dtypes.finfo(coarsest).max) if is_float(wide) else None,
        }
        return f"dict(\n{_lines(f'{key}={value}' for key, value in fields.items())}\n)"

    def _whole_bound(self, label: Label, dtype: np.dtype[np.generic]) -> Values:
        """Infinite where any value will do."""
        narrow, wide = self._expected.narrow[label], self._expected.wide[label]
        if not is_float(wide):
            return np.where(narrow == wide, 0, np.inf)
        # No bound admits these values, so each refinement is made, and only the excused pass.
        hopeless = np.where(np.isinf(wide), 0, np.full_like(wide, np.nan))
        precision = self._precision(narrow, np.empty(0, dtype))
        with np.errstate(all="ignore"):
            wrong, bound = self._beyond_the_bound(label, hopeless, precision, 0)
        return np.where(wrong, np.where(np.isfinite(wide), bound, 0), np.inf)


def _check_fits(size: int) -> None:
    if size > _MAX_BYTES:
        raise UndefinedCaseError(f"a script holds at most {_MAX_BYTES >> 20} MiB of arrays")


def _array_literal(values: Values) -> str:
    dtype = values.dtype.name
    if 0 < values.size <= _MOST_SPELLED_OUT and values.dtype.kind != "c":
        return f'np.array({values.tolist()}, "{dtype}")'
    return f'np.frombuffer({bytes_literal(values)}, "{dtype}").reshape({values.shape})'


def _lines(items: Iterable[str]) -> str:
    """The inside of a list or a call, indented."""
    return "\n".join(f"    {line}" for item in items for line in f"{item},".splitlines())
