"""Runs `quick` on wrong operators, which it must catch, and on unusual ones, which it must not."""

import argparse
import json
import re
import shutil
import sys
import tempfile
import time
import tomllib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from multiprocessing import get_context
from pathlib import Path

from benchmarks.planted_faults import commit_all
from copyhunt.git import git
from copyhunt.model.job import Job, Options
from copyhunt.model.report import VALUES, Report
from copyhunt.runners.machine.devices import HOST_DEVICE, Device, choose_device
from copyhunt.runners.run_jobs import run_jobs

ZOO = Path(__file__).with_name("operator_zoo")
_DECLARATIONS = tomllib.loads((ZOO / "declarations.toml").read_text())
_DEFINITION = re.compile(r"^(?:def )?((right_|wrong_)?(\w+?__\w+))(?:\(| =)", re.MULTILINE)


@dataclass(frozen=True)
class Specimen:
    name: str  # KIND__HOW
    entry: str
    is_right: bool

    @property
    def kind(self) -> str:
        return self.name.partition("__")[0]

    @property
    def needs_torch(self) -> bool:
        return "gradients" in _DECLARATIONS[self.kind]

    def config(self) -> str:
        own = dict(_DECLARATIONS[self.kind])
        module = own.pop("module", "with_gradients" if self.needs_torch else "references")
        keys = {"name": self.kind, "entry": self.entry, "reference": f"{module}:{self.kind}"}
        lines = [f"{key} = {_as_toml(value)}" for key, value in (keys | own).items() if value]
        arrays = "torch" if self.needs_torch else "numpy"
        return f'[subject]\narrays = "{arrays}"\n[[operators]]\n' + "\n".join(lines)


def specimens() -> list[Specimen]:
    found = []
    for module in ("wrong", "right", "with_gradients", "attention", "quantization", "routing"):
        for function, prefix, name in _DEFINITION.findall((ZOO / f"{module}.py").read_text()):
            found.append(
                Specimen(name, f"{module}:{function}", (prefix or module).startswith("right"))
            )
    return found


def run(specimen: Specimen, seed: int, device: Device, suite: str = "quick") -> Report:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for file in ZOO.glob("*.py"):
            shutil.copy(file, folder)
        (folder / "copyhunt.toml").write_text(specimen.config())
        git("init", "--quiet", cwd=folder)
        commit_all(folder, "An operator")
        options = Options(rounds=0, checks=(VALUES,))
        job = Job(git("rev-parse", "HEAD", cwd=folder), suite, seed, scratch, options=options)
        return run_jobs([job], device if specimen.needs_torch else HOST_DEVICE)[0]


def is_as_expected(specimen: Specimen, report: Report) -> bool:
    if specimen.is_right:
        return [check.status for check in report.checks[:1]] == ["clean"]
    kinds = {finding.kind for finding in report.findings}
    return not kinds.isdisjoint(("wrong_value", "source_changed"))


def _as_toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_as_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_toml, value))}]"
    return json.dumps(value)


def _summary(report: Report) -> str:
    lines = [report.build_error or f"{len(report.cases)} cases {report.checks[0].reason or ''}"]
    for finding in report.findings:
        smallest = "; ".join(row[2] for row in finding.smallest.table().rows)
        lines.append(f"{finding.case} shrunk to {smallest[:100]}: {finding.message[:110]}")
    return "\n        ".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="for each right operator")
    parser.add_argument("--wrong-seeds", type=int, default=1)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--operator", action="append", help="a glob of names; by default, all")
    parser.add_argument("--device", default="host", help="for the PyTorch operators")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time")
    arguments = parser.parse_args()
    device = replace(choose_device(arguments.device), uuid=None)  # so as not to wait for its lock
    globs = arguments.operator or ["*"]
    chosen = [each for each in specimens() if any(fnmatchcase(each.name, g) for g in globs)]
    start, missed = time.monotonic(), 0
    with ProcessPoolExecutor(arguments.jobs, get_context("spawn")) as pool:
        runs = {}
        for each in chosen:
            count = arguments.seeds if each.is_right else arguments.wrong_seeds
            seeds = range(arguments.first_seed, arguments.first_seed + count)
            runs[each] = [pool.submit(run, each, seed, device) for seed in seeds]
        for each, futures in runs.items():
            reports = [future.result() for future in futures]
            odd = [report for report in reports if not is_as_expected(each, report)]
            missed += bool(odd)
            if reports:
                print(
                    f"{time.monotonic() - start:4.0f} s  {'MISSED ' if odd else ''}{each.name}: "
                    f"{len(reports) - len(odd)} of {len(reports)} "
                    f"{'passed' if each.is_right else 'caught'}, {_summary((odd or reports)[0])}",
                    flush=True,
                )
    right = sum(each.is_right for each in chosen)
    print(f"{len(chosen) - right} wrong and {right} right operators; {missed} not as expected")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
