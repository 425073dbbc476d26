"""Explanations of slowdowns as plain text, for a terminal or a message."""

from collections.abc import Sequence

from copyhunt.model.explanation import Explanation
from copyhunt.wording import listed

_SHOWN = 3


def explanation_lines(explanations: Sequence[Explanation], *, with_details: bool) -> list[str]:
    lines = []
    for each in explanations[:_SHOWN]:
        sentences = (each.summary, *(each.details if with_details else ()))
        lines += [f"Why {listed(each.cases, 1)} got slower:", *(f"  {s}" for s in sentences)]
    return lines
