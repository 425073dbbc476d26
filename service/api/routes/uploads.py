"""Results that come with no lease."""

from typing import Annotated

from fastapi import Query, Request
from starlette.concurrency import run_in_threadpool

from copyhunt.importers import measurements
from copyhunt.importers.formats import read_results
from copyhunt.importers.options import BenchmarkFormat, ReadOptions
from copyhunt.model.report import Finding, Outcome
from copyhunt.reporting.imported import file_document
from copyhunt.service.alerts.reviews import review_faults
from copyhunt.service.api.access import Admin, Store, Submitter
from copyhunt.service.api.report_bodies import Upload, described_as, read_body
from copyhunt.service.api.routes.common import api_router
from copyhunt.service.documents.base import Model
from copyhunt.service.documents.runs import ListedRun, listed_run
from copyhunt.service.jobs.imports import store_import
from copyhunt.service.jobs.uploads import store_upload
from copyhunt.service.store.models import Run, numbered
from copyhunt.support.text_files import decode

router = api_router("uploads")


class ImportedResult(Model):
    name: str
    value: float | None
    unit: str
    status: measurements.Status
    reason: str | None
    higher_is_better: bool
    gpu: str | None


class ReadFile(Model):
    format: str
    outcome: Outcome
    reason: str | None
    findings: list[Finding]
    results: list[ImportedResult]


class StoredFile(ReadFile):
    runs: list[int]
    stored: bool  # False if it had been stored before


@router.post("/reports", openapi_extra=described_as(Upload))
async def upload_report(request: Request, token: Admin, store: Store) -> ListedRun:
    """Stores a report that was carried from a host with no network. A repeat stores nothing."""

    def keep(upload: Upload) -> int:
        report, is_partial = upload.report, upload.partial
        return store_upload(store, upload.project, report, is_partial=is_partial, by=token.name)

    def reviewed(number: int) -> ListedRun:
        review_faults(store)
        with store.reading() as session:
            return listed_run(session, numbered(session, Run, number))

    upload = await read_body(request, Upload, lambda upload: upload)
    return await run_in_threadpool(lambda: reviewed(keep(upload)))


Repeatable = Annotated[tuple[str, ...], Query()]
_FILE = {"requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string"}}}}}


@router.post("/imports", openapi_extra=_FILE)
async def import_file(
    request: Request,
    project: str,
    revision: str,
    token: Submitter,
    store: Store,
    dry_run: bool = False,
    format: BenchmarkFormat | None = None,
    name_column: Repeatable = (),
    value_column: Repeatable = (),
    unit: str | None = None,
    higher_is_better: Repeatable = (),
    lower_is_better: Repeatable = (),
) -> StoredFile | ReadFile:
    """The body is a benchmark tool's results or a sanitizer's log, as the tool wrote it."""
    options = ReadOptions(
        format=format,
        name_columns=name_column,
        value_columns=value_column,
        unit=unit,
        higher_is_better=higher_is_better,
        lower_is_better=lower_is_better,
    )

    def read_and_store(body: bytes) -> ReadFile:
        file = read_results(decode(body), options)
        if dry_run:
            return ReadFile(**file_document(file))
        stored = store_import(store, project, revision, file, by=token.name)
        return StoredFile(**file_document(file), **stored)

    return await run_in_threadpool(read_and_store, await request.body())
