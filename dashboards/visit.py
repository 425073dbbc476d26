"""Who is looking, what they may do, and the frame round each page."""

import hashlib
import hmac
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Form, HTTPException, Request, Response
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from copyhunt.dashboards.links import here
from copyhunt.dashboards.rendering import render
from copyhunt.dashboards.tables import Item, Table, list_page
from copyhunt.service.alerts.alerts import ACTIVE, alerts_of
from copyhunt.service.api.access import COOKIE, Bearer, Reader, Store, authorize
from copyhunt.service.api.tokens import find_token, grants
from copyhunt.service.projects.projects import last_run_project, project_named
from copyhunt.service.store.models import Alert, Project, Token


@dataclass
class _Visit:
    request: Request
    session: Reader

    def __post_init__(self) -> None:
        secret = self.request.cookies.get(COOKIE, "")
        self.token = find_token(self.session, secret) if secret else None
        self.may_write = self.token is not None and grants(self.token, "submit")
        self.form_key = _form_key(secret)

    def here(self, /, **changes: object) -> str:
        return here(self.request, **changes)

    def typed(self, name: str, blank: str = "") -> str:
        """What a form's field held before the visitor had to sign in."""
        return self.request.query_params.get(name, blank)

    def page_of(self, items: Sequence[Item], parameter: str) -> Table[Item]:
        return list_page(items, parameter, self.request.query_params.get(parameter, "1"))

    def project(self, name: str | None) -> Project | None:
        return project_named(self.session, name) if name else last_run_project(self.session)

    def show(
        self, template: str, project: Project | None, status: int = 200, **context: Any
    ) -> Response:
        """A page with a table answers with that alone, if the address asks for a download."""
        table: Table[Any] | None = context.get("table")
        if table and table.view.format:
            return table.download()
        projects = self.session.scalars(select(Project.name).order_by(Project.name)).all()
        frame = {"projects": projects, "active_alerts": _count_alerts(self.session, project)}
        return render(template, status, visit=self, project=project, **frame, **context)


def _count_alerts(session: Session, project: Project | None) -> int:
    if project is None:
        return 0
    count = alerts_of(project).where(ACTIVE).with_only_columns(func.count(Alert.id))
    return session.scalar(count) or 0


def _form_key(secret: str) -> str:
    """Another site can make a browser send the cookie, but cannot work this out from it."""
    return hmac.new(secret.encode(errors="replace"), b"form", hashlib.sha256).hexdigest()


def check_form_key(request: Request, form_key: Annotated[str, Form()] = "") -> None:
    expected = _form_key(request.cookies.get(COOKIE, ""))
    if not hmac.compare_digest(form_key.encode(errors="replace"), expected.encode()):
        raise HTTPException(403, "the form is from another site or an earlier sign-in")


def _writer(
    request: Request, store: Store, bearer: Bearer, form_key: Annotated[str, Form()] = ""
) -> Token:
    if bearer:
        return authorize(store, bearer.credentials, "submit")
    token = authorize(store, request.cookies.get(COOKIE), "submit")
    check_form_key(request, form_key)
    return token


Visit = Annotated[_Visit, Depends()]
Writer = Annotated[Token, Depends(_writer)]
