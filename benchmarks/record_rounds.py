"""Times PyTorch's foreach copy in forks of 16 parents, for benchmarks.verdicts."""

import argparse
import json
import threading
from pathlib import Path
from statistics import median

from copyhunt.model.job import Job
from copyhunt.runners.checking.selection import suite_cases
from copyhunt.runners.child.protocol import Request
from copyhunt.runners.machine.devices import choose_device
from copyhunt.runners.progress import no_progress
from copyhunt.runners.workspace.building import built_alone
from copyhunt.runners.workspace.job_config import read_config
from copyhunt.runners.workspace.operators import operators_of
from copyhunt.runners.workspace.subject_process import SubjectProcess
from copyhunt.runners.workspace.workspace import Workspace

_CASES = {"large": "time/gpt2/float32>bfloat16", "medium": "time/lora", "small": "time/few"}
_PARENTS, _ROUNDS = 16, 2  # as in a comparison, where four parents take eight rounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    file, device = parser.parse_args().file, choose_device("cuda")
    config = read_config(job := Job("installed", "nightly", subject="torch"))
    [operator] = operators_of(job, config, on_gpu=True)
    cases = {case.name: case for case in suite_cases(operator, job.suite, 0, on_gpu=True)}
    workspace = Workspace(job, config, device, threading.Event(), operator=operator)
    series: dict[str, list[list[float]]] = {}
    with built_alone(workspace, no_progress):
        parents = [
            workspace.space.enter_context(SubjectProcess(workspace)) for _ in range(_PARENTS)
        ]
        for parent in parents:
            parent.load_ahead()
        for parent in parents:
            parent.rest()
        for number, parent in _ROUNDS * list(enumerate(parents)):
            for size, name in _CASES.items():
                answer = parent.ask(Request("time", cases[name]))
                for metric, times in (("device", answer.device_times), ("call", answer.call_times)):
                    rounds = series.setdefault(f"{size}/{metric}_us", [[] for _ in parents])
                    rounds[number].append(round(1e6 * median(times), 3))
            parent.rest()
    file.write_text(json.dumps(series))
    print(f"{device.target.label}: wrote {file}")


if __name__ == "__main__":
    main()
