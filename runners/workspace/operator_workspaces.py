"""Gives an operator the workspace in which it is checked."""

from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

from copyhunt.git import Repository
from copyhunt.runners.errors import BuildError
from copyhunt.runners.operators.base import Operator
from copyhunt.runners.operators.declared.bases_reference import BaseProcess
from copyhunt.runners.operators.declared.operator import DeclaredOperator
from copyhunt.runners.workspace.building import build
from copyhunt.runners.workspace.job_config import content_of, read_config
from copyhunt.runners.workspace.pristine import CACHES
from copyhunt.runners.workspace.reference_changes import Tree, may_differ
from copyhunt.runners.workspace.run_log import RunLog
from copyhunt.runners.workspace.subject_process import child_command
from copyhunt.runners.workspace.workspace import Workspace


def for_operator(workspace: Workspace, operator: Operator[Any]) -> Workspace:
    """Raises UnavailableError if it needs the base's checkout, and this machine cannot make it."""
    workspace, job = replace(workspace, operator=operator), workspace.job
    if not isinstance(operator, DeclaredOperator):
        return workspace
    workspace.space.show(*filter(None, operator.files))
    if not (operator.declaration.is_bases and job.terms and job.repository):
        return workspace
    is_against = job.against is not None and job.against.revision == job.terms
    base_job = job.at(job.terms, job.against.pins if job.against and is_against else ())
    base = replace(workspace, job=base_job, config=read_config(base_job), log=RunLog())
    repository = Repository(job.repository)
    trees = (Tree(repository, content_of(job, w.job.revision), w.config) for w in (base, workspace))
    if not may_differ(operator.declaration, *trees):
        return workspace
    with suppress(BuildError):  # the reference may need nothing that is built
        build(base)
    operator = copy(operator)
    operator.base = _process_in(base, beside=workspace)
    return replace(workspace, operator=operator, also_seen=base.view)


def reference_from(workspace: Workspace) -> str | None:
    """The base, if its reference is used and may not be the revision's own."""
    operator = workspace.operator
    if not (isinstance(operator, DeclaredOperator) and operator.declaration.is_bases):
        return None
    own = read_config(workspace.job.at(workspace.job.revision)).operators
    is_same = any(
        (each.name, each.checks) == (operator.name, operator.declaration.checks) for each in own
    )
    return None if is_same and operator.base is None else workspace.job.terms


def _process_in(base: Workspace, *, beside: Workspace) -> BaseProcess:
    """It runs in the head's sandbox, which may read the base's files but not write its caches."""
    caches, device = beside.folder / CACHES / f"base-{base.folder.name}", base.device
    return BaseProcess(
        base.job.revision,
        tuple(child_command(base.python)),
        base.folder,
        base.environment(caches=caches),
        tuple(map(str, base.import_paths)),
        can_use_gpu=device.is_gpu and not device.is_exclusive,
    )
