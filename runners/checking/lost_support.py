"""Asks the parent revision about the cases that a revision does not support."""

from dataclasses import replace

from copyhunt.analysis.finding_changes import lost_support
from copyhunt.git import Repository
from copyhunt.model.case import Case
from copyhunt.model.report import Finding
from copyhunt.runners.checking.detectors.base import ValueDetector
from copyhunt.runners.checking.run_check import run_check
from copyhunt.runners.errors import BuildError
from copyhunt.runners.progress import Progress
from copyhunt.runners.sandbox.view import View
from copyhunt.runners.workspace.building import build
from copyhunt.runners.workspace.job_config import read_config
from copyhunt.runners.workspace.operator_workspaces import for_operator
from copyhunt.runners.workspace.operators import operators_of
from copyhunt.runners.workspace.subject_process import SubjectProcess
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
    parent_job = job.at(parent_sha)
    by_name = {case.name: case for case in cases if case.name in unsupported}
    try:
        parent = replace(
            workspace, job=parent_job, config=read_config(parent_job), also_seen=View()
        )
        # Its own operator, since nothing of this revision's may run in the parent's checkout.
        theirs = operators_of(parent_job, parent.config, on_gpu=parent.device.is_gpu)
        operator = next((each for each in theirs if each.name == workspace.operator.name), None)
        if operator is None or not (asked := list(filter(operator.accepts, by_name.values()))):
            return None
        build(parent := for_operator(parent, operator))
        with SubjectProcess(parent) as process:
            result = run_check(
                ValueDetector(parent, process),
                asked,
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
