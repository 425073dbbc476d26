"""Stores other tools' files. Each adds a round to its revision's one imported run on a target."""

import hashlib
from dataclasses import replace

from pydantic_core import to_json
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from copyhunt.importers.formats import SANITIZER, ResultFile
from copyhunt.model.report import HOST, Check, Report, Target, Timing
from copyhunt.output.report_document import Document
from copyhunt.reporting.imported import (
    findings_of,
    timings_of,
    with_imported_coverage,
    with_measurements,
)
from copyhunt.reporting.merging import joined_rounds, merged
from copyhunt.reporting.sources import CommitSources
from copyhunt.service.jobs import queue
from copyhunt.service.projects.commit_order import place, repository_of
from copyhunt.service.projects.projects import project_named
from copyhunt.service.results.known_names import known_names, renamed
from copyhunt.service.results.reports import PackedReport, load_report, store_report
from copyhunt.service.store.database import Database
from copyhunt.service.store.models import LevelSet, Project, Result, Revision, Run, StoredFinding
from copyhunt.service.targets import architecture_of
from copyhunt.support.errors import InputError

SUITE = "imported"


def store_import(
    database: Database, project_name: str, revision: str, file: ResultFile, *, by: str | None = None
) -> Document:
    with database.reading() as session:
        project = project_named(session, project_name)
    placement = place(project, revision)
    # Of what was read, so that the same file saved in another way is still the same.
    faults = file.log and ([replace(fault, log="") for fault in file.log.faults], file.log.problem)
    digest = hashlib.sha256(to_json((file.measurements, faults))).hexdigest()
    reports, numbers, is_new = _reports(project, placement.line[0].sha, file), [], False
    with database.writing() as session:
        for report in reports:
            run = _run_for(session, placement.store(session, project), report.target)
            numbers.append(run.id)
            run.submitted_by = run.submitted_by or by
            if digest not in (earlier := run.summary.get("files", [])):
                _add(session, run, report)
                run.summary, is_new = {**run.summary, "files": [*earlier, digest]}, True
    return {"runs": numbers, "stored": is_new}


def _reports(project: Project, sha: str, file: ResultFile) -> list[Report]:
    if file.log:
        is_blocked = bool(file.log.faults and file.log.problem)
        check = Check(SANITIZER, file.log.outcome, file.log.problem, blocked=is_blocked)
        located = findings_of(file, CommitSources(repository_of(project), sha))
        return [Report(sha, SUITE, 0, HOST, checks=(check,), findings=tuple(located))]
    reports = []
    for gpu, arch in dict.fromkeys((m.gpu, m.arch) for m in file.measurements):
        measurements = [m for m in file.measurements if m.gpu == gpu]
        arch = gpu and (arch or architecture_of(gpu, ()))
        try:
            target = Target(gpu, arch, arch) if gpu else HOST
            timings = tuple(timings_of(measurements, on_gpu=bool(gpu)))
            timed = Report(sha, SUITE, 0, target, timings=timings, timing_only=True)
            reports.append(with_measurements(timed, measurements, len(measurements)))
        except ValueError as error:
            raise InputError(f"the file cannot be stored: {error}") from None
    return reports


def _run_for(session: Session, revision: Revision, target: Target) -> Run:
    query = select(Run).filter_by(revision_id=revision.id, origin="import", target=target.label)
    if (run := session.scalar(query)) is None:
        run = queue.enqueue(session, revision, SUITE, target.label, seed=0, origin="import")
        run.target = target.label
        queue.finish(run, "done")
    return run


def _add(session: Session, run: Run, report: Report) -> None:
    report = renamed(report, known_names(session, run, report.cases))
    if earlier := load_report(run):
        report = _with_round(earlier, report)
        for table in (Result, LevelSet, StoredFinding):
            session.execute(delete(table).where(table.run_id == run.id))
        session.expire(run, ["findings"])
    store_report(session, run, PackedReport.of(with_imported_coverage(report)))


def _with_round(earlier: Report, newer: Report) -> Report:
    """The two repeat one run and are not parts of it, so their checks do not add up."""
    latest = {finding.fingerprint: finding for finding in newer.findings}
    updated = tuple(latest.get(finding.fingerprint, finding) for finding in earlier.findings)
    return replace(
        merged([replace(earlier, findings=updated), newer]),
        checks=tuple(dict.fromkeys((*earlier.checks, *newer.checks))),
        timings=_joined_timings(earlier, newer),
        timing_only=earlier.timing_only or newer.timing_only,
    )


def _joined_timings(earlier: Report, newer: Report) -> tuple[Timing, ...]:
    timings = {timing.case: timing for timing in earlier.timings}
    for timing in newer.timings:
        if before := timings.get(timing.case):
            if before.unit != timing.unit:
                raise InputError(
                    f"{timing.case} is already stored for this revision, in {before.unit!r}"
                )
            # The newer file's direction counts.
            before = replace(before, digest=timing.digest, higher_is_better=timing.higher_is_better)
        timings[timing.case] = joined_rounds([before, timing]) if before else timing
    return tuple(timings.values())
