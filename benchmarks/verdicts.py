"""Splits recorded rounds of unchanged code into 8 and 8, and counts the verdicts.

A parent's rounds stay on one side, as they do in a comparison.
"""

import argparse
import json
from collections import Counter
from math import log
from pathlib import Path
from random import Random
from statistics import median, stdev

from copyhunt.analysis import compare

_DATA = Path(__file__).parents[1] / "tests/data"
_SAMPLES = json.loads((_DATA / "noise-h100.json").read_text())
# For each series, the medians of each parent's rounds. A fresh process is its own parent.
FRESH = {series: [[median(each)] for each in rounds] for series, rounds in _SAMPLES.items()}
FORKED = json.loads((_DATA / "rounds-h100.json").read_text())
CHANGES = {"large/device_us": 1.01, "medium/device_us": 1.02, "small/device_us": 1.1}
_ROUNDS = 8


def count_verdicts(
    parents: list[list[float]], factor: float, trials: int, seed: int = 0
) -> Counter:
    random, verdicts = Random(seed), Counter()
    for _ in range(trials):
        times = [time for parent in random.sample(parents, len(parents)) for time in parent]
        base = [[time] for time in times[:_ROUNDS]]
        head = [[time * factor] for time in times[_ROUNDS : 2 * _ROUNDS]]
        verdicts[compare(base, head).verdict] += 1
    return verdicts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    trials, seed = vars(parser.parse_args()).values()
    for title, recorded in (("Forked rounds", FORKED), ("Fresh processes", FRESH)):
        print(title)
        for series, parents in recorded.items():
            times = [time for parent in parents for time in parent]
            counts = count_verdicts(parents, 1, trials, seed)
            false = 1000 * (counts["slower"] + counts["faster"]) / trials
            about = f"{median(times):.0f} µs, spread {stdev(map(log, times)):.1%}"
            print(f"  {series} ({about}), unchanged: {false:.1f} false verdicts in 1,000")
        for series, factor in CHANGES.items():
            found = count_verdicts(recorded[series], factor, trials, seed)["slower"] / trials
            print(f"  {series}, {factor - 1:+.0%}: found in {found:.1%}")


if __name__ == "__main__":
    main()
