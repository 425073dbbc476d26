"""Letting a pull request's deliberate change pass its gate."""

from pydantic import BaseModel, ConfigDict, Field

from copyhunt.service.alerts.alerts import MAX_NOTE_LENGTH
from copyhunt.service.alerts.waiving import waive
from copyhunt.service.api.access import Store, Submitter
from copyhunt.service.api.routes.common import api_router
from copyhunt.service.documents.comparisons import WaiverDocument
from copyhunt.service.jobs.submitting import MAX_ACCEPTED
from copyhunt.service.store.models import StoredWaiver, numbered

router = api_router("waivers")


class WaiverRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    note: str = Field(max_length=MAX_NOTE_LENGTH)
    cases: list[str] = Field(default=["*"], max_length=MAX_ACCEPTED)  # globs, of checks too


@router.post("/runs/{run_id}/waivers", status_code=201)
def add_waiver(
    run_id: int, request: WaiverRequest, token: Submitter, store: Store
) -> WaiverDocument:
    """Covers the slowdowns, changed values and gaps that the run's verdict shows now."""
    number = waive(store, run_id, token.name, request.note, request.cases)
    with store.reading() as session:
        return WaiverDocument.model_validate(numbered(session, StoredWaiver, number))


@router.delete("/waivers/{waiver_id}", status_code=204)
def withdraw_waiver(waiver_id: int, token: Submitter, store: Store) -> None:
    with store.writing() as session:
        session.delete(numbered(session, StoredWaiver, waiver_id))
