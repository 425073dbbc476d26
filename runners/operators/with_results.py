"""What declared operators and PyTorch's family do alike."""

from dataclasses import replace
from typing import Any

from copyhunt.model.case import OperatorCase
from copyhunt.model.layout import Bytes, Layout
from copyhunt.runners.operators.base import Operator
from copyhunt.runners.operators.conversion import leaves


class OperatorWithResults(Operator[OperatorCase]):
    """It has seeded inputs, and a reference that runs in the subject's process."""

    has_results = True
    is_users_own = True

    def decoy_image(self, case: OperatorCase, layout: Layout) -> Bytes:
        return self.initial_image(replace(case, seed=case.seed + 1), layout)

    def bytes_moved(self, case: OperatorCase) -> int:
        rewritten = (each for each in case.arguments if each.role == "inout")
        return case.bytes_moved + sum(a.elements * a.itemsize for r in rewritten for a in r.arrays)

    def bytes_returned(self, result: Any) -> int:
        return sum(int(getattr(each, "nbytes", 0)) for each in leaves(result))
