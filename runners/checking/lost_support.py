"""Asks the parent revision about the cases that a revision does not support."""

from contextlib import closing
from copy import copy
from dataclasses import replace
from typing import Any

from copyhunt.analysis.finding_changes import lost_support
from copyhunt.git import Repository
from copyhunt.model.case import Case
from copyhunt.model.report import Finding
from copyhunt.runners.checking.detectors.base import ValueDetector
from copyhunt.runners.checking.run_check import run_check
from copyhunt.runners.errors import BuildError
from copyhunt.runners.operators.base import Operator
from copyhunt.runners.operators.parts import (
    WithReference,
)
from copyhunt.runners.progress import Progress
from copyhunt.runners.workspace.building import build
from copyhunt.runners.workspace.job_config import read_config
from copyhunt.runners.workspace.operators import operators_of
from copyhunt.runners.workspace.workspace import Workspace


def find_lost_support(
    workspace: Workspace, cases: list[Case], unsupported: dict[str, str], progress: Progress
) -> Finding | None:
    """Raises UnavailableError or GitError if this machine cannot run the parent."""
    job = workspace.job
    if not unsupported or job.repository is None:
        return None
    repository = Repository(job.repository)
    parent_sha = repository.commit(job.revision).parent
    if parent_sha is None:
        if repository.lacks_parents_of(job.revision):
            problem = "the parent was not asked whether it supports the unsupported cases"
            workspace.log.add("copyhunt", repository.with_history_hint(problem))
        return None
    parent_job = replace(job, revision=parent_sha, options=replace(job.options, pins=()))
    by_name = {case.name: case for case in cases if case.name in unsupported}
    try:
        parent = replace(workspace, job=parent_job, config=read_config(parent_job))
        if (operator := _as_in_parent(workspace.operator, parent)) is None:
            return None
        parent = replace(parent, operator=operator)
        build(parent)
        with closing(ValueDetector(parent)) as detector:
            result = run_check(
                detector,
                list(by_name.values()),
                lambda _, done, total: progress("parent's support", done, total),
                seconds=workspace.config.limits.check_seconds,
                patience=1,
            )
    except BuildError:  # a broken parent supports nothing
        return None
    # Refusing a case that the parent got wrong is a fix, not a loss.
    finding = lost_support(unsupported, result.passed)
    if finding is None:
        return None
    lost = (by_name[name] for name in finding.cases)
    return finding.with_smallest(min(lost, key=lambda case: case.bytes_moved))


def _as_in_parent(operator: Operator[Any], parent: Workspace) -> Operator[Any] | None:
    """The parent's function gets this revision's cases and reference, under its own name."""
    for theirs in operators_of(parent.job, parent.config, on_gpu=parent.device.is_gpu):
        if theirs.name == operator.name:
            if not isinstance(operator, WithReference):
                return theirs
            renamed = copy(operator)
            renamed.entry = theirs.entry
            return renamed
    return None
