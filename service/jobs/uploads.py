"""Stores a finished run that no job asked for."""

import hashlib

from pydantic_core import to_json
from sqlalchemy import select

from copyhunt.config.suites import suite_named
from copyhunt.model.report import Report
from copyhunt.service.jobs import queue
from copyhunt.service.projects.commit_order import place
from copyhunt.service.projects.projects import project_named
from copyhunt.service.results.reports import PackedReport, received, store_report
from copyhunt.service.store.database import Database
from copyhunt.service.store.models import Run
from copyhunt.support.errors import InputError


def store_upload(
    database: Database,
    project_name: str,
    report: Report,
    *,
    is_partial: bool,
    by: str | None = None,
) -> int:
    with database.reading() as session:
        project = project_named(session, project_name)
    suite_named(report.suite)
    if not 0 <= report.seed < 2**63:
        raise InputError("its seed is out of range", "report")
    placement = place(project, report.revision)
    packed = PackedReport.of(received(report))
    digest = hashlib.sha256(to_json((project.id, placement.line[0].sha, report))).hexdigest()
    with database.writing() as session:
        if earlier := session.scalar(select(Run.id).filter_by(file_digest=digest)):
            return earlier
        revision, target = placement.store(session, project), report.target.label
        run = queue.enqueue(
            session,
            revision,
            report.suite,
            target,
            seed=report.seed,
            origin="file",
            submitted_by=by,
        )
        run.target, run.file_digest, run.is_partial = target, digest, is_partial
        store_report(session, run, packed)
        queue.finish(run, "done")
        return run.id
