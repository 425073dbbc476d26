"""The JSON that describes runs and their reports."""

from collections.abc import Sequence
from functools import cached_property

from pydantic import Field, computed_field
from sqlalchemy.orm import Session

from copyhunt.analysis.timings import typical
from copyhunt.model.job import Overlay, Stage
from copyhunt.model.release import PackageRelease
from copyhunt.model.report import Check, Finding, OperatorSummary, Outcome, Rounds
from copyhunt.service.documents.base import Model, Time, read
from copyhunt.service.jobs.fleet import known_runners, why_stuck
from copyhunt.service.results.footprints import suppressed_findings
from copyhunt.service.results.reports import load_report
from copyhunt.service.store.models import Origin, Run, RunStatus


class RunSummary(Model):
    id: int
    status: RunStatus
    outcome: Outcome | None
    project: str = read("revision.project.name")
    revision: str = read("revision.name")
    uncommitted: bool = read("revision.is_uncommitted")
    suite: str
    seed: int
    partial: bool = read("is_partial")
    requested_target: str | None
    target: str | None
    error: str | None
    origin: Origin
    priority: int
    base: str | None = read("base_name")
    release: PackageRelease | None
    overlay: Overlay | None
    submitted_by: str | None
    branch: str | None


class ListedRun(RunSummary):
    created_at: Time
    finished_at: Time | None
    stuck: str | None = None  # why no runner can take it


class RunList(Model):
    runs: list[ListedRun]


class TimingDocument(Model):
    case: str
    digest: str
    bytes_moved: int
    call: Rounds
    device: Rounds
    limit: float | None
    unit: str
    higher_is_better: bool

    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def seconds(self) -> float:
        """The typical value, in `unit`."""
        return typical(self.device or self.call)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def share_of_limit(self) -> float | None:
        return self.limit and self.limit / self.seconds


class ReportDocument(Model):
    """The defaults stand until there is a report."""

    outcome: Outcome | None = None
    build_error: str | None = None
    log: str = ""
    environment: dict[str, str] = Field(default={})
    packages: dict[str, str] = Field(default={})
    disturbances: tuple[str, ...] = ()
    operators: tuple[OperatorSummary, ...] = ()
    checks: tuple[Check, ...] = ()
    findings: tuple[Finding, ...] = ()
    unsupported: dict[str, str] = Field(default={})
    skipped: dict[str, str] = Field(default={})
    timings: tuple[TimingDocument, ...] = ()


class RunDocument(ReportDocument, ListedRun):
    stage: Stage | None
    suppressed: list[str]  # the fingerprints of those findings


def listed_runs(session: Session, runs: Sequence[Run]) -> list[ListedRun]:
    runners, listed = known_runners(session), list(map(ListedRun.model_validate, runs))
    for run, entry in zip(runs, listed, strict=True):
        entry.stuck = why_stuck(run, runners)
    return listed


def listed_run(session: Session, run: Run) -> ListedRun:
    return listed_runs(session, [run])[0]


def run_document(session: Session, run: Run) -> RunDocument:
    report = load_report(run)
    fields = dict(listed_run(session, run)) | dict(ReportDocument.model_validate(report or {}))
    suppressed = suppressed_findings(session, run.revision.project_id, report) if report else []
    return RunDocument(**fields, stage=run.queue_entry.stage, suppressed=suppressed)
