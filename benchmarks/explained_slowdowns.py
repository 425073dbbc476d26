"""Plants slowdowns in NVRTC, Triton and nvcc projects on a GPU, and prints each explanation.

A harmless edit is traced as if the rounds had found it 10% slower, which must explain nothing.
"""

import argparse
import json
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.planted_faults import commit_all
from benchmarks.slowdowns.plants import PLANTS, Plant
from copyhunt.analysis.explaining.explanations import explain
from copyhunt.analysis.timings import CaseComparison, compare_cases, summarize
from copyhunt.git import git
from copyhunt.model.job import Against, Job, Options
from copyhunt.model.report import VALUES
from copyhunt.model.trace import Recording
from copyhunt.runners.machine.device_lock import holding
from copyhunt.runners.machine.devices import Device, choose_device
from copyhunt.runners.progress import no_progress
from copyhunt.runners.run_jobs import run_jobs
from copyhunt.runners.tracing.recording import by_replay, record, slowdowns_in
from copyhunt.runners.workspace.building import build
from copyhunt.runners.workspace.job_config import read_config
from copyhunt.runners.workspace.job_space import JobSpace
from copyhunt.runners.workspace.workspace import Workspace
from copyhunt.support.plain import to_plain

_PROJECTS = Path(__file__).with_name("slowdowns")
_SUBJECTS = {
    "nvrtc": 'arrays = "cupy"',
    "triton": 'arrays = "torch"',
    "nvcc": 'build = "nvcc -std=c++17 -O2 -arch=native bench.cu -o bench"',
}
_OPERATOR = """
[[operators]]
name = "{0}"
entry = "ops:{0}"
reference = "references:{0}"
layouts = []
tolerance = {{ {1} = 0.01 }}
axes = {{ count = {{ min = 65536, multiple_of = 65536 }} }}
timed = [{{ count = 4194304 }}]
args.out = {{ shape = ["count"], dtype = ["{1}"], role = "out" }}
args.x = {{ like = "out", role = "in" }}
"""
_BENCHMARK = """
[[benchmarks]]
name = "{0}"
command = "./bench {0}"
"""
_PRETENDED = 0.1


def build_repository(plants: list[Plant], folder: Path) -> list[str]:
    """Two commits of one project, the second with all of the plants."""
    project = plants[0].project
    shutil.copytree(_PROJECTS / project, folder)
    table = _BENCHMARK if project == "nvcc" else _OPERATOR
    dtype = "float16" if project == "triton" else "float32"
    tables = "".join(table.format(plant.subject, dtype) for plant in plants)
    subject = f'[subject]\n{_SUBJECTS[project]}\nskip = ["*/time/new"]\n'
    (folder / "copyhunt.toml").write_text(subject + tables)
    git("init", "--quiet", cwd=folder)
    commit_all(folder, "Start")
    for name, old, new in (edit for plant in plants for edit in plant.edits):
        text = (folder / name).read_text()
        assert text.count(old) == 1, f"{name} must hold {old!r} once"
        (folder / name).write_text(text.replace(old, new))
    commit_all(folder, "Plant the slowdowns")
    return git("rev-parse", "HEAD~", "HEAD", cwd=folder).split()


def trace_project(
    plants: list[Plant], device: Device, rounds: int, folder: Path
) -> Iterator[tuple[Plant, CaseComparison, Recording, float]]:
    """With the seconds that each took to trace."""
    repository = folder / "repository"
    options = Options(cases=("*/time/*", "bench/*"), rounds=rounds, checks=(VALUES,))
    commits = build_repository(plants, repository)
    jobs = [Job(commit, "smoke", repository=str(repository), options=options) for commit in commits]
    untraced = replace(jobs[1], against=Against(commits[0], explains=False))
    reports = run_jobs([jobs[0], untraced], device)
    for report in reports:
        if len(report.timings) != len(plants):
            sys.exit(
                f"not all were timed: {report.build_error or report.findings or report.checks}"
            )
    timings = (summarize(report.timings) for report in reports)
    cases = compare_cases(*timings, reports[0].thresholds, on_host=False, sequential=False)
    cancelled = threading.Event()
    with holding(device, no_progress, cancelled), JobSpace() as space:
        base, head = (Workspace(job, read_config(job), device, cancelled, space) for job in jobs)
        for workspace in (base, head):
            build(workspace)
        for sides, (case,) in by_replay(base, head, cases):
            plant = next(plant for plant in plants if plant.subject in case.case.split("/"))
            (slowdown,) = slowdowns_in([case], sides[0].scope)
            if plant.is_harmless:
                added = _PRETENDED * case.base.primary.typical
                slowdown = replace(
                    slowdown, metric="device", ratio=1 + _PRETENDED, added_seconds=added
                )
            start = time.monotonic()
            (recording,) = record(sides, [slowdown], space)
            yield plant, case, recording, time.monotonic() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--project", choices=_SUBJECTS, action="append")
    parser.add_argument("--subject", action="append", help="only these plants")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument(
        "--save", type=Path, help="a folder for the recordings, as the tests read them"
    )
    arguments = parser.parse_args()
    device, missed = choose_device("cuda"), 0
    print(device.target.label)
    for project in arguments.project or _SUBJECTS:
        plants = [plant for plant in PLANTS if plant.project == project]
        plants = [each for each in plants if each.subject in (arguments.subject or [each.subject])]
        if not plants:
            continue
        with tempfile.TemporaryDirectory() as folder:
            traced = trace_project(plants, device, arguments.rounds, Path(folder))
            for plant, case, recording, seconds in traced:
                if arguments.save:
                    arguments.save.mkdir(parents=True, exist_ok=True)
                    text = json.dumps(to_plain(recording, omit_defaults=True), separators=",:")
                    (arguments.save / f"{project}-{plant.subject}.json").write_text(text)
                explanation = explain(recording)
                missed += explanation.reason != plant.reason
                mark = "✓" if explanation.reason == plant.reason else "✗"
                ratios = ", ".join(
                    f"{m} {r.ratio:.2f} {r.verdict}" for m, r in case.results.items()
                )
                print(f"{mark} {project}, {plant.name} ({ratios}; traced in {seconds:.1f} s)")
                print(f"  {explanation.summary}", flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
