"""The results of a call under their names: what it returned, what it wrote, and its gradients."""

from typing import Any, NamedTuple

RESULT, GRADIENT_OF = "result", "gradient of "


class Label(NamedTuple):
    name: str  # an argument, `result`, or the gradient of an argument
    position: int
    is_one_of_several: bool

    def __str__(self) -> str:
        return f"{self.name}[{self.position}]" if self.is_one_of_several else self.name


Results = dict[Label, Any]
