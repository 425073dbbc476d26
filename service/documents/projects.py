"""The JSON that describes projects."""

from typing import Annotated

from pydantic import AfterValidator

from copyhunt.service.documents.base import Model, Time, read
from copyhunt.support.masking import redact


class ProjectDocument(Model):
    name: str
    repository: Annotated[str, AfterValidator(redact)] | None
    subject: str | None
    branches: list[str] = read("watched")  # with none, the default branch is watched
    created_at: Time


class ProjectList(Model):
    projects: list[ProjectDocument]
