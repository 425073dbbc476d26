"""The suites: how hard an operator's cases are checked and timed."""

from dataclasses import dataclass, replace
from typing import Any

from copyhunt.model.case import Case
from copyhunt.runners.operators.base import Operator
from copyhunt.runners.operators.copy.operator import COPY
from copyhunt.support.errors import InputError
from copyhunt.support.plain import suggestion

DEFAULT_SUITE = "quick"
DEFAULT_OPERATOR: Operator[Any] = COPY
ALL_TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")


@dataclass(frozen=True)
class Suite:
    name: str
    rounds: int
    tools: tuple[str, ...]
    shrinking_seconds: float
    # racecheck, initcheck and synccheck are slow; they take one case in this many.
    sample_every: int = 1
    fresh_seed: bool = False
    patience: int = 1  # multiplies the number of failing cases after which a check stops

    def rounds_on(self, on_gpu: bool) -> int:
        """A CPU's times scatter far more than a GPU's, and its processes start sooner."""
        return self.rounds if on_gpu else 2 * self.rounds

    def cases(
        self, seed: int, *, on_gpu: bool, operator: Operator[Any] = DEFAULT_OPERATOR
    ) -> list[Case]:
        cases = operator.cases(self.name, seed, on_gpu=on_gpu)
        # A timed case keeps its seed, or its timings could not be compared between runs.
        return [c if c.timed else replace(c, seed=seed) for c in cases]


SUITES = {
    suite.name: suite
    for suite in (
        Suite("smoke", rounds=4, tools=ALL_TOOLS[:1], shrinking_seconds=7.5),
        Suite("quick", rounds=6, tools=ALL_TOOLS, shrinking_seconds=10, sample_every=5),
        Suite(
            "nightly",
            rounds=8,
            tools=ALL_TOOLS,
            shrinking_seconds=30,
            fresh_seed=True,
            patience=3,
        ),
    )
}


def suite_named(name: str) -> Suite:
    if name not in SUITES:
        raise InputError(f"{name[:80]!r} is not a suite; {suggestion(name[:80], SUITES)}", "suite")
    return SUITES[name]
