"""Starting, reading and cancelling hunts."""

from fastapi import HTTPException
from sqlalchemy import select

from copyhunt.service.api.access import Reader, Store, Submitter
from copyhunt.service.api.routes.common import Limit, Offset, api_router
from copyhunt.service.api.tokens import grants
from copyhunt.service.documents.alerts import HuntDocument, HuntList, HuntSummary
from copyhunt.service.hunts import hunts
from copyhunt.service.hunts.hunt_requests import HuntRequest, request_hunt
from copyhunt.service.projects.projects import project_named
from copyhunt.service.store.models import Hunt, Revision, numbered

router = api_router("hunts")


@router.post("/hunts", status_code=202)
def start_hunt(request: HuntRequest, token: Submitter, store: Store) -> HuntDocument:
    if request.package is not None and not grants(token, "admin"):
        raise HTTPException(
            403, "a hunt through releases installs them, so it needs the admin scope"
        )
    number = request_hunt(store, request)
    with store.reading() as session:
        return HuntDocument.model_validate(numbered(session, Hunt, number))


@router.get("/hunts")
def list_hunts(
    session: Reader, project: str | None = None, limit: Limit = 100, offset: Offset = 0
) -> HuntList:
    query = select(Hunt).order_by(Hunt.id.desc()).limit(limit).offset(offset)
    if project is not None:
        query = query.where(Hunt.bad.has(Revision.project_id == project_named(session, project).id))
    return HuntList(hunts=list(map(HuntSummary.model_validate, session.scalars(query))))


@router.get("/hunts/{hunt_id}")
def get_hunt(hunt_id: int, session: Reader) -> HuntDocument:
    return HuntDocument.model_validate(numbered(session, Hunt, hunt_id))


@router.post("/hunts/{hunt_id}/cancel")
def cancel_hunt(hunt_id: int, token: Submitter, store: Store) -> HuntDocument:
    with store.writing() as session:
        hunts.cancel(hunt := numbered(session, Hunt, hunt_id))
        return HuntDocument.model_validate(hunt)
