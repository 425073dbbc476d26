"""Splits 16 recorded processes of unchanged code into 8 and 8, and counts the verdicts."""

import argparse
import json
from collections import Counter
from pathlib import Path
from random import Random
from statistics import median

from copyhunt.analysis import compare

NOISE = json.loads((Path(__file__).parents[1] / "tests/data/noise-h100.json").read_text())
CHANGES = {"large/device_us": 1.01, "medium/device_us": 1.02, "small/device_us": 1.1}


def count_verdicts(series: str, factor: float, trials: int, seed: int = 0) -> Counter:
    random, medians = Random(seed), [median(samples) for samples in NOISE[series]]
    draws = (random.sample(medians, 16) for _ in range(trials))
    return Counter(
        compare([[time] for time in drawn[:8]], [[time * factor] for time in drawn[8:]]).verdict
        for drawn in draws
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    trials, seed = vars(parser.parse_args()).values()
    for series in NOISE:
        counts = count_verdicts(series, 1, trials, seed)
        false = 1000 * (counts["slower"] + counts["faster"]) / trials
        print(f"{series}, unchanged: {false:.1f} false verdicts in 1,000")
    for series, factor in CHANGES.items():
        found = count_verdicts(series, factor, trials, seed)["slower"] / trials
        print(f"{series}, {factor - 1:+.0%}: found in {found:.1%}")


if __name__ == "__main__":
    main()
