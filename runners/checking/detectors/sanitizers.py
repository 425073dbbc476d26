"""The sanitizers that watch a subject or a test command on each kind of device."""

from copyhunt.config.suites import suite_named
from copyhunt.runners.checking.detectors.address_sanitizer import AddressSanitizer
from copyhunt.runners.checking.detectors.base import Sanitizer
from copyhunt.runners.checking.detectors.compute_sanitizer import ComputeSanitizer
from copyhunt.runners.checking.detectors.initcheck import ConfirmedInitcheck
from copyhunt.runners.tracer.bulk_stores import may_report_written_memory
from copyhunt.runners.workspace.workspace import Workspace


def sanitizers_for(workspace: Workspace) -> tuple[str, ...]:
    if workspace.device.is_gpu:
        return suite_named(workspace.job.suite).tools
    return (AddressSanitizer.name,)


def open_sanitizer(workspace: Workspace, name: str) -> Sanitizer:
    if name == AddressSanitizer.name:
        return AddressSanitizer(workspace)
    if may_report_written_memory(name, workspace.device):
        return ConfirmedInitcheck(workspace, name)
    return ComputeSanitizer(workspace, name)
