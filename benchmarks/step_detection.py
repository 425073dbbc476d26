"""Scores `change_points` on labelled series, once in whole and once as the history grows.

FOLDER holds gpu-noise.jsonl, the generator synth.py and the scorer score.py.
"""

import argparse
import runpy
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from copyhunt.analysis import change_points

_SAME_STEP = 5


def as_history_grows(values: list[float], every: int, window: int) -> list[int]:
    """Every step that any night reports, less those that an earlier night had."""
    reported: list[int] = []
    for end in range(every, len(values) + 1, every):
        start = max(0, end - window)
        for step in change_points(values[start:end]):
            if all(abs(start + step - known) > _SAME_STEP for known in reported):
                reported.append(start + step)
    return reported


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--per-cell", type=int, default=40)
    parser.add_argument("--nightly", type=int, metavar="N", help="rerun after every N points")
    parser.add_argument("--window", type=int, default=100, help="the points that a rerun sees")
    arguments = parser.parse_args()
    scorer, generator = (runpy.run_path(arguments.folder / f"{n}.py") for n in ("score", "synth"))
    collections = {
        "gpu-noise": scorer["load"](arguments.folder / "gpu-noise.jsonl"),
        "synth": list(generator["generate"](arguments.seed, arguments.per_cell)),
    }
    for name, series in collections.items():
        with ProcessPoolExecutor() as pool:
            rerun = (arguments.nightly, arguments.window)
            task, extra = (as_history_grows, rerun) if arguments.nightly else (change_points, ())
            runs = {each["id"]: pool.submit(task, each["values"], *extra) for each in series}
        found = {name: run.result() for name, run in runs.items()}
        unchanged = [each for each in series if not any(each["changes"].values())]
        whole, quiet = scorer["score"](series, found), scorer["score"](unchanged, found)
        print(
            f"{name}: F1 {whole['f1']:.3f}, recall {whole['recall']:.2f}; false alarms per 1,000 "
            f"points: {whole['fa_per_1000']:.3f}, or {quiet['fa_per_1000']:.3f} in unchanged series"
        )


if __name__ == "__main__":
    main()
