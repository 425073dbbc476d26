"""The suites: how hard an operator's cases are checked and timed."""

from dataclasses import dataclass

from copyhunt.model.report import ASAN, GUARD_PAGES, LEAK, STREAM_ORDER, VALUES
from copyhunt.support.errors import InputError
from copyhunt.support.plain import suggestion

DEFAULT_SUITE = "quick"
ALL_TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")
CHECKS = (VALUES, GUARD_PAGES, ASAN, *ALL_TOOLS, STREAM_ORDER, LEAK)


@dataclass(frozen=True)
class Suite:
    name: str
    rounds: int
    tools: tuple[str, ...]
    shrinking_trials: int
    shrinking_seconds: float  # a backstop, for a subject whose every trial is slow
    # racecheck, initcheck and synccheck are slow; they take one case in this many.
    sample_every: int = 1
    fresh_seed: bool = False
    patience: int = 1  # multiplies the number of failing cases after which a check stops

    def rounds_on(self, on_gpu: bool) -> int:
        """A CPU's times scatter far more than a GPU's, and its processes start sooner."""
        return self.rounds if on_gpu else 2 * self.rounds


SUITES = {
    suite.name: suite
    for suite in (
        Suite("smoke", rounds=4, tools=ALL_TOOLS[:1], shrinking_trials=1500, shrinking_seconds=30),
        Suite(
            "quick",
            rounds=6,
            tools=ALL_TOOLS,
            shrinking_trials=2000,
            shrinking_seconds=40,
            sample_every=5,
        ),
        Suite(
            "nightly",
            rounds=8,
            tools=ALL_TOOLS,
            shrinking_trials=6000,
            shrinking_seconds=120,
            fresh_seed=True,
            patience=3,
        ),
    )
}


def suite_named(name: str) -> Suite:
    if name not in SUITES:
        raise InputError(f"{name[:80]!r} is not a suite; {suggestion(name[:80], SUITES)}", "suite")
    return SUITES[name]
