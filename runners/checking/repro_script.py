"""Makes the stand-alone script of a case, with what only the subject's process can work out."""

from dataclasses import replace

from copyhunt.model.case import Case
from copyhunt.runners.child.protocol import Request
from copyhunt.runners.errors import BuildError, UnavailableError
from copyhunt.runners.operators.parts import WithReference, WithScripts
from copyhunt.runners.progress import Progress
from copyhunt.runners.workspace.building import built_alone
from copyhunt.runners.workspace.operator_workspaces import for_operator
from copyhunt.runners.workspace.subject_process import SubjectProcess
from copyhunt.runners.workspace.workspace import Workspace
from copyhunt.support.errors import InputError

_REFERENCE_SECONDS = 120  # a whole bound takes dozens of runs


def script_for(workspace: Workspace, case: Case, progress: Progress) -> str:
    operator, subject = workspace.operator, workspace.script_subject
    assert isinstance(operator, WithScripts)
    if isinstance(operator, WithReference):
        try:
            subject = replace(subject, data=_script_data(workspace, case, progress))
        except (BuildError, UnavailableError) as error:
            raise InputError(f"it cannot be written: {error}", "script") from error
    return operator.repro_script(case, subject)


def _script_data(workspace: Workspace, case: Case, progress: Progress) -> dict[str, str]:
    with (
        built_alone(workspace, progress),
        SubjectProcess(for_operator(workspace, workspace.operator)) as process,
    ):
        answer = process.ask(Request("script_data", case), _REFERENCE_SECONDS)
    if answer.faults:
        how = answer.faults[0].message.removeprefix("the subject ")
        raise UnavailableError(f"{case.operator}'s reference {how}")
    if answer.status != "done":
        raise UnavailableError(answer.reason)
    return answer.details
