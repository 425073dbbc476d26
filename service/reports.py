"""Stores a report as rows, and puts it together again."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.analysis.reports import typical
from copyhunt.case import Case
from copyhunt.plain import from_plain, to_plain
from copyhunt.report import Finding, Report
from copyhunt.service.errors import NotFoundError
from copyhunt.service.models import FoundCase, Project, Result, Run, StoredFinding

MAX_FOUND_CASES = 500  # the newest join a run
_MAX_ID = 2**31 - 1


def store_report(session: Session, run: Run, report: Report) -> None:
    plain = to_plain(report)
    run.findings = [
        StoredFinding(fingerprint=finding["fingerprint"], finding=finding)
        for finding in plain.pop("findings")
    ]
    run.results = [
        Result(case=timing.case, seconds=typical(timing.primary), timing=stored)
        for timing, stored in zip(report.timings, plain.pop("timings"), strict=True)
    ]
    run.report, run.outcome = plain, report.outcome
    for finding in report.findings:
        _remember_case(session, run.revision.project, finding)


def load_report(run: Run) -> Report | None:
    if run.report is None:
        return None
    findings = [stored.finding for stored in run.findings]
    timings = [result.timing for result in run.results]
    return from_plain(Report, {**run.report, "findings": findings, "timings": timings})


def run_numbered(session: Session, number: int) -> Run:
    if 0 < number <= _MAX_ID and (run := session.get(Run, number)):
        return run
    raise NotFoundError(f"there is no run {number}")


def found_cases(session: Session, project: Project) -> tuple[Case, ...]:
    query = select(FoundCase.case).where(FoundCase.project_id == project.id)
    newest = session.scalars(query.order_by(FoundCase.id.desc()).limit(MAX_FOUND_CASES))
    return tuple(from_plain(Case, case) for case in newest)


def _remember_case(session: Session, project: Project, finding: Finding) -> None:
    key = {"project_id": project.id, "fingerprint": finding.fingerprint}
    if finding.smallest and not session.scalar(select(FoundCase.id).filter_by(**key)):
        session.add(FoundCase(**key, case=to_plain(finding.smallest, omit_defaults=True)))
