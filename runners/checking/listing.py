"""Names the cases of a job without running any."""

from dataclasses import replace

from copyhunt.runners.checking.blind_spots import too_large_reason
from copyhunt.runners.checking.families import with_installed_members
from copyhunt.runners.checking.selection import (
    inexpressible,
    select_cases,
    select_commands,
    too_large_cases,
)
from copyhunt.runners.operators.parts import Family
from copyhunt.runners.progress import Progress
from copyhunt.runners.workspace.building import built_alone
from copyhunt.runners.workspace.operators import operators_of
from copyhunt.runners.workspace.workspace import Workspace


def list_cases(workspace: Workspace, progress: Progress) -> tuple[list[str], dict[str, str]]:
    """Those that would run, and why the others would not. A command stands for all of its own."""
    job, config, on_gpu = workspace.job, workspace.config, workspace.device.is_gpu
    names, skipped = [], {}
    for operator in operators_of(job, config, on_gpu=on_gpu):
        if isinstance(operator, Family):  # only its library knows its members
            with built_alone(own := replace(workspace, operator=operator), progress):
                operator = with_installed_members(operator, own)
        for case in select_cases(job, config, operator, on_gpu=on_gpu):
            if reason := inexpressible(case, workspace.library, on_gpu=on_gpu):
                skipped[case.name] = reason
            else:
                names.append(case.name)
        too_large = too_large_cases(job, config, operator, on_gpu=on_gpu)
        skipped |= {case.name: too_large_reason(job.suite) for case in too_large}
    tests, benchmarks = select_commands(job, config)
    return [*names, *(each.case for each in tests), *(each.case for each in benchmarks)], skipped
