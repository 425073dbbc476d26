"""Listing projects."""

from sqlalchemy import select

from copyhunt.service.api.access import Reader
from copyhunt.service.api.routes.common import api_router
from copyhunt.service.documents.projects import ProjectList
from copyhunt.service.store.models import Project

router = api_router("projects")


@router.get("/projects")
def list_projects(session: Reader) -> ProjectList:
    projects = session.scalars(select(Project).order_by(Project.name)).all()
    return ProjectList.model_validate({"projects": projects})
