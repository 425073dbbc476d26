"""The results of a call under their names: what it returned, what it wrote, and its gradients."""

from typing import Any, NamedTuple

from copyhunt.config.declaration import Declaration
from copyhunt.model.case import OperatorCase
from copyhunt.runners.operators.conversion import leaves
from copyhunt.runners.operators.declared.gradients import RESULT


class Label(NamedTuple):
    name: str  # an argument, `result`, or the gradient of an argument
    position: int
    is_one_of_several: bool

    def __str__(self) -> str:
        return f"{self.name}[{self.position}]" if self.is_one_of_several else self.name


Results = dict[Label, Any]


def results_of(
    declaration: Declaration, case: OperatorCase, arguments: list[Any], returned: Any
) -> Results:
    """`arguments` are as the call has left them."""
    named = dict(returned) if case.backward else {RESULT: returned}
    for argument, value in zip(case.arguments, arguments, strict=True):
        if argument.role != "in" and argument.name not in declaration.overwrites:
            named[argument.name] = value
    results: Results = {}
    for name, value in named.items():
        items = leaves(value)
        results |= {Label(name, at, len(items) > 1): item for at, item in enumerate(items)}
    return results
