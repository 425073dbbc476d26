"""Runs the real search and the real rule for adding rounds against simulated commits."""

import argparse
from collections import Counter
from dataclasses import dataclass
from math import exp
from random import Random
from random import seed as seed_globally
from statistics import fmean, quantiles

from copyhunt.analysis.hunts import HuntState, progress_of
from copyhunt.analysis.symptoms import read_slowdowns, slowdown
from copyhunt.analysis.timings import compare_cases, summarize
from copyhunt.config.file import TimingConfig
from copyhunt.model.job import Against
from copyhunt.model.report import Report, Target, Timing
from copyhunt.runners.machine.devices import HOST_DEVICE
from copyhunt.runners.machine.gpu_watch import GpuWatch
from copyhunt.runners.progress import no_progress
from copyhunt.runners.testable import Round
from copyhunt.runners.timing.alternation import alternate
from copyhunt.runners.timing.rounds import Rounds

_GPU = Report("simulated", "quick", 0, Target("simulated", "sm_90", "sm_90"))
_SYMPTOM = slowdown("case", "device", None)


@dataclass
class History:
    """Commit 0 is the good end. From each culprit on, the time is `slowdown` times as long."""

    commits: int
    culprits: list[int]
    broken: set[int]
    slowdown: float = 1.03

    def seconds(self, commit: int) -> float:
        return self.slowdown ** sum(commit >= culprit for culprit in self.culprits)

    def tightest_ranges(self) -> list[tuple[int, int]]:
        working = [k for k in range(self.commits + 1) if k not in self.broken]
        ranges = {
            (max(k for k in working if k < culprit), min(k for k in working if k >= culprit))
            for culprit in self.culprits
        }
        return sorted(ranges)


@dataclass
class _Sampler:
    seconds: float
    noise: float
    random: Random

    def sample(self, only, look):
        samples = ((self.seconds * exp(self.random.gauss(0, self.noise)),),)
        return Round([Timing("case", "", 0, call=samples, device=samples)])


def hunt(history: History, random: Random, noise: float = 0.01) -> tuple[HuntState, int]:
    """Returns its end, and the rounds spent on both sides together."""
    answers, spent, config = {}, 0, TimingConfig()
    while question := (progress := progress_of(history.commits, [_SYMPTOM], answers)).question:
        cases = []
        if not history.broken & {question.base, question.head}:
            base, head = (
                Rounds([_Sampler(history.seconds(k), noise, random)], GpuWatch(HOST_DEVICE))
                for k in (question.base, question.head)
            )
            against = Against("base", ("device",), question.split)
            alternate(base, head, against, config, no_progress, at_least=0, on_host=False)
            summaries = summarize(base.timings()), summarize(head.timings())
            cases = compare_cases(*summaries, config.thresholds, on_host=False, sequential=True)
            spent += base.taken + head.taken
        answers[question] = read_slowdowns([_SYMPTOM], cases, _GPU)
    return progress, spent


def simulate(hunts: int, causes: int, seed: int, commits: int = 64) -> tuple[Counter, list[int]]:
    seed_globally(seed)  # for the order in which the two sides take their rounds
    random, endings, spent = Random(seed), Counter(), []
    for _ in range(hunts):
        broken = set(random.sample(range(1, commits), round(commits / 10)))
        history = History(commits, random.sample(range(1, commits + 1), causes), broken)
        progress, rounds = hunt(history, random)
        is_right = [(c.good, c.bad) for c in progress.causes] == history.tightest_ranges()
        endings[progress.status if is_right else f"WRONG {progress.status}"] += 1
        spent.append(rounds)
    return endings, spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hunts", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for causes in (1, 0, 2):
        endings, spent = simulate(arguments.hunts, causes, arguments.seed)
        print(
            f"{causes} causes: {dict(endings.most_common())}; rounds: mean {fmean(spent):.0f}, "
            f"95th percentile {quantiles(spent, n=20)[-1]:.0f}"
        )


if __name__ == "__main__":
    main()
