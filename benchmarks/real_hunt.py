"""On a real device: one revision against itself, and a hunt for a small planted slowdown.

The subject is our own kernel. From one commit on, it also copies a scratch array.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from random import Random

from benchmarks.planted_faults import commit_all, make_repository
from copyhunt.git import git

_CONFIG = """
[subject]
entry = "kernels:foreach_copy"
prepare = "replay:prepare"

[timing.thresholds]
device = 0.02
"""
_REPLAY = """
import sys
import kernels

WASTE = {waste}

def prepare(dsts, srcs):
    arrays = sys.modules[type(srcs[0]).__module__.partition(".")[0]]
    size = int(WASTE * sum(src.size for src in srcs))
    dst, src = (arrays.ones(size, each[0].dtype) for each in (dsts, srcs))
    return kernels.plan([*dsts, dst], [*srcs, src]).run
"""


def build_history(folder: Path, commits: int, culprit: int, waste: float) -> list[str]:
    make_repository(folder, None)
    (folder / "copyhunt.toml").write_text(_CONFIG)
    hashes = []
    for number in range(commits + 1):
        (folder / "replay.py").write_text(_REPLAY.format(waste=waste * (number >= culprit)))
        (folder / "NOTES").write_text(f"{number}\n")
        commit_all(folder, f"Change {number}")
        hashes.append(git("rev-parse", "HEAD", cwd=folder))
    return hashes


def copyhunt(*arguments: str) -> tuple[dict, float]:
    start = time.monotonic()
    command = [sys.executable, "-m", "copyhunt", *arguments, "--json"]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
    return json.loads(output), time.monotonic() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", default="time/resnet50/float32>float16")
    parser.add_argument("--waste", type=float, default=0.022, help="0 skips the hunt")
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    culprit = Random(arguments.seed).randint(1, 32)
    with tempfile.TemporaryDirectory() as folder:
        hashes = build_history(Path(folder), 32, culprit, arguments.waste)
        shared = ("--repo", folder, "--case", arguments.case)
        if arguments.waste:
            hunt, seconds = copyhunt("hunt", hashes[0], hashes[-1], *shared)
            for probe in hunt["probes"]:
                print(probe["purpose"], hashes.index(probe["revision"]), probe["readings"])
            blamed = [hashes.index(commit) for commit in hunt["commits"]]
            print(f"{hunt['status']} {blamed}, planted in {culprit}: {seconds:.0f} s", flush=True)
        verdicts = Counter()
        for _ in range(arguments.repeats):
            options = (*shared, "--check", "values")
            result, seconds = copyhunt("compare", hashes[0], hashes[0], *options)
            cases = result["cases"]
            verdicts.update(each["verdict"] for case in cases for each in (case, case["call"]))
            ratios = [f"{case['ratio']:.4f} in {case['rounds']} rounds" for case in cases]
            print(
                f"{seconds:.0f} s: {ratios} {result['disturbances']} {dict(verdicts)}", flush=True
            )


if __name__ == "__main__":
    main()
