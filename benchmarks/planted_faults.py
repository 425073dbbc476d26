"""Plants faults in our own kernel, one at a time, and reports which a suite catches.

Also runs the unchanged kernel with many seeds, where any finding is a false alarm.
"""

import argparse
import importlib.util
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import replace
from fnmatch import fnmatchcase
from multiprocessing import get_context
from pathlib import Path

from benchmarks.plants import PLANTS, Plant
from copyhunt import kernels
from copyhunt.analysis.reports import compare_reports
from copyhunt.git import git, identity
from copyhunt.model.job import Job, Options
from copyhunt.model.report import VALUES, Finding, Report
from copyhunt.runners.machine.devices import Device, choose_device
from copyhunt.runners.run_jobs import run_jobs

_CONFIG = """
[subject]
entry = "kernels:foreach_copy"
prepare = "planned:prepare"
arrays = "{arrays}"
reads_arch = true
"""
# Most calls take the native path, so a fault of the planner's shows only in a plan.
_PREPARE = """
from kernels import plan

def prepare(dsts, srcs):
    return plan(dsts, srcs).run
"""


def make_repository(folder: Path, plant: Plant | None) -> None:
    """A commit of the working kernel and, on top of it, one with the fault."""
    source = Path(kernels.__file__).resolve().parent
    shutil.copytree(source, folder / "kernels", ignore=shutil.ignore_patterns("__pycache__"))
    arrays = "torch" if plant and plant.needs == "torch" else "auto"
    (folder / "planned.py").write_text(_PREPARE)
    (folder / "copyhunt.toml").write_text(_CONFIG.format(arrays=arrays))
    git("init", "--quiet", cwd=folder)
    commit_all(folder, "A working kernel")
    if plant:
        for file, old, new in plant.edits:
            path = folder / "kernels" / file
            text = path.read_text()
            if text.count(old) != 1:
                raise ValueError(f"{plant.name}: {old!r} is in {file} {text.count(old)} times")
            path.write_text(text.replace(old, new))
        commit_all(folder, plant.name)


def commit_all(folder: Path, title: str) -> None:
    git("add", "--all", cwd=folder)
    git("commit", "--no-gpg-sign", "-m", title, cwd=folder, env=identity("copyhunt", "@0 +0000"))


def _job(folder: Path, revision: str, suite: str, options: Options, seed: int = 0) -> Job:
    return Job(git("rev-parse", revision, cwd=folder), suite, seed, str(folder), options=options)


def catches(finding: Finding, plant: Plant) -> bool:
    """The right kind, in the right cases and, for a memory fault, at the right line."""
    if any("planted" in new for _, _, new in plant.edits):
        if finding.source is None or finding.line is None:
            return False
        if "planted" not in finding.source.lines[finding.line - finding.source.first_line]:
            return False
    return finding.kind == plant.kind and any(fnmatchcase(c, plant.shows_in) for c in finding.cases)


def needed_check(plant: Plant, device: Device) -> str:
    bounds = "memcheck" if device.is_gpu else "asan"
    tools = {"race": "racecheck", "barrier": "synccheck", "uninitialized": "initcheck"}
    return (tools | {"illegal_access": bounds, "misaligned": bounds}).get(plant.kind, VALUES)


def try_plant(
    plant: Plant, suite: str, device: Device, narrow: bool = False, cases: tuple[str, ...] = ()
) -> tuple[bool, str]:
    checks = (needed_check(plant, device),) if narrow else ()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        make_repository(folder, plant)
        if plant.kind == "slower":
            options = Options(cases=(plant.shows_in,), checks=checks)
            jobs = [_job(folder, revision, suite, options) for revision in ("HEAD~", "HEAD")]
            results = [case.result for case in compare_reports(*run_jobs(jobs, device)).cases]
            summary = ", ".join(f"{result.verdict} x{result.ratio:.1f}" for result in results)
            return any(result.verdict == "slower" for result in results), summary
        [report] = run_jobs(
            [_job(folder, "HEAD", suite, Options(cases, rounds=0, checks=checks))], device
        )
    return any(catches(finding, plant) for finding in report.findings), _summary(report)


def try_seed(seed: int, suite: str, device: Device) -> tuple[bool, str]:
    with tempfile.TemporaryDirectory() as scratch:
        make_repository(Path(scratch), None)
        [report] = run_jobs([_job(Path(scratch), "HEAD", suite, Options(rounds=0), seed)], device)
    return report.outcome == "clean", _summary(report)


def _summary(report: Report) -> str:
    found = [
        f"{f.kind} by {f.detector} " + (f"at {f.file}:{f.line}" if f.file else f"in {f.case}")
        for f in report.findings
    ]
    reasons = [
        f"{check.name}: {check.reason}"
        for check in report.checks
        if check.status == "not_checked" and "--check" not in (check.reason or "")
    ]
    errors = filter(None, [report.build_error])
    return f"{report.outcome}: " + "; ".join([*found[:4], *reasons, *errors])[:500]


def can_show(plant: Plant, suite: str, device: Device) -> bool:
    return {
        None: True,
        "gpu": device.is_gpu,
        "huge": suite == "nightly",
        "torch": importlib.util.find_spec("torch") is not None,
    }[plant.needs]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", default="quick")
    parser.add_argument("--device")
    parser.add_argument("--plant", action="append", help="a glob of names; by default, all")
    parser.add_argument("--seeds", type=int, default=0, help="runs of the unchanged kernel")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time")
    parser.add_argument("--narrow", action="store_true", help="only the check that a fault needs")
    arguments = parser.parse_args()
    suite, device = arguments.suite, choose_device(arguments.device)
    if arguments.jobs > 1:
        device = replace(device, uuid=None)  # without it, the runs do not wait for the GPU's lock
    named = [p for p in PLANTS if any(fnmatchcase(p.name, g) for g in arguments.plant or ["*"])]
    plants = [plant for plant in named if can_show(plant, suite, device)]
    print(f"{suite} on {device.target.label}", flush=True)

    start, passed = time.monotonic(), {"caught": 0, "clean": 0}
    with ProcessPoolExecutor(arguments.jobs, get_context("spawn")) as pool:
        runs = {
            pool.submit(try_plant, p, suite, device, arguments.narrow): (p.name, "caught")
            for p in plants
        }
        for seed in range(1, arguments.seeds + 1):
            runs[pool.submit(try_seed, seed, suite, device)] = (f"seed {seed}", "clean")
        for run in as_completed(runs):
            (name, goal), (reached, summary) = runs[run], run.result()
            passed[goal] += reached
            word = goal if reached else f"NOT {goal}"
            print(f"{time.monotonic() - start:4.0f} s  {word:10} {name}  [{summary}]", flush=True)
    print(
        f"{passed['caught']} of {len(plants)} caught, {passed['clean']} of {arguments.seeds} clean"
    )
    return int(sum(passed.values()) < len(runs))


if __name__ == "__main__":
    sys.exit(main())
