"""Results that come with no lease."""

from pydantic import BaseModel

from copyhunt.report import Report
from copyhunt.report_document import Document
from copyhunt.service.access import Admin, Store
from copyhunt.service.documents import run_summaries
from copyhunt.service.models import Run, numbered
from copyhunt.service.reviews import review_faults
from copyhunt.service.routes.common import api_router
from copyhunt.service.uploads import store_upload

router = api_router("uploads")


class Upload(BaseModel):
    project: str
    report: Report
    partial: bool = False


@router.post("/reports")
def upload_report(upload: Upload, token: Admin, store: Store) -> Document:
    """Stores a report that was carried from a host with no network. A repeat stores nothing."""
    number = store_upload(store, upload.project, upload.report, is_partial=upload.partial)
    review_faults(store)
    with store.reading() as session:
        return run_summaries(session, [numbered(session, Run, number)])[0]
