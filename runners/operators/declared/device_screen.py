"""Passes a large case's results on the GPU, where NumPy would take seconds.

It holds them to the first and tightest of the bounds, which later ones only widen. So whatever it
passes, the full judge would pass too, and whatever it doubts is left to that judge.
"""

from typing import Any

import numpy as np

from copyhunt.model.case import ORDINARY, OperatorCase
from copyhunt.runners.operators.conversion import is_tensor, to_torch
from copyhunt.runners.operators.declared.reference import Reference
from copyhunt.runners.operators.judging.bias import least_bias_limit
from copyhunt.runners.operators.judging.bounds import is_float, rounding_floor, rounding_share
from copyhunt.runners.operators.judging.inputs import Inputs
from copyhunt.runners.operators.judging.results import GRADIENT_OF, Results

_LEAST_BYTES = 256 << 10


class DeviceScreen:
    def __init__(self, case: OperatorCase, dtypes: dict[Any, str], wide: Results) -> None:
        self._case, self._dtypes, self._wide = case, dtypes, wide

    @classmethod
    def of(cls, reference: Reference, case: OperatorCase, inputs: Inputs) -> "DeviceScreen | None":
        """None unless the case is large and plain, and so are the reference's results."""
        is_plain = all(argument.values == ORDINARY for argument in case.arguments)
        declaration = reference.declaration
        has_usual_bounds = declaration.reference and not declaration.tolerance
        if case.bytes_moved < _LEAST_BYTES or not (is_plain and has_usual_bounds):
            return None
        narrow = reference.run_on_device(case, inputs, is_wide=False)
        if not narrow or not all(map(is_tensor, narrow.values())):
            return None
        if case.backward and not any(label.name.startswith(GRADIENT_OF) for label in narrow):
            return None
        dtypes = {label: str(each.dtype).removeprefix("torch.") for label, each in narrow.items()}
        del narrow
        wide = reference.run_on_device(case, inputs, is_wide=True)
        is_alike = wide and wide.keys() == dtypes.keys() and all(map(_is_finite, wide.values()))
        return cls(case, dtypes, wide) if wide and is_alike else None

    def passes(self, results: Results) -> bool:
        if results.keys() != self._wide.keys():
            return False
        try:
            return all(self._is_within_bound(label, got) for label, got in results.items())
        except RuntimeError:  # the GPU's memory ran short
            return False

    def _is_within_bound(self, label: Any, got: Any) -> bool:
        wide = self._wide[label]
        if not isinstance(got, np.ndarray):
            return False
        if (got.shape, got.dtype.name) != (tuple(wide.shape), self._dtypes[label]):
            return False
        on_device = to_torch(got, wide.device).to(wide.dtype)
        if not is_float(got):
            return bool((on_device == wide).all())
        most_bias = least_bias_limit(self._case, got.size, got.dtype)
        if most_bias and ((on_device - wide) * wide).sum().abs() > most_bias * wide.square().sum():
            return False
        size = wide.abs()
        magnitude = size + size.square().mean().sqrt()
        bound = rounding_share(self._case, got.size, got.dtype) * magnitude + rounding_floor(
            got.dtype
        )
        return bool(bound.isfinite().all() and ((on_device - wide).abs() <= bound).all())


def _is_finite(value: Any) -> bool:
    return is_tensor(value) and bool(value.isfinite().all())
