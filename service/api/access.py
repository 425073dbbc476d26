"""Who may do what, and the other things that a route is handed."""

from collections.abc import Callable, Iterator
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy.orm import Session

from copyhunt.service.api.tokens import find_token, grants
from copyhunt.service.settings import Settings
from copyhunt.service.store.database import Database
from copyhunt.service.store.models import Scope, Token

COOKIE = "copyhunt_token"

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _database(request: Request, bearer: Bearer) -> Database:
    """As the caller may see it, so that no route can forget a token's limits."""
    database: Database = request.app.state.database
    if not (secret := _secret_of(request, bearer)):
        return database
    with database.reading() as session:
        token = find_token(session, secret)
    return database.limited_to(token.project_ids) if token else database


def _secret_of(request: Request, bearer: Bearer) -> str | None:
    return bearer.credentials if bearer else request.cookies.get(COOKIE)


def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings


Store = Annotated[Database, Depends(_database)]
Configured = Annotated[Settings, Depends(_settings)]


def authorize(store: Database, secret: str | None, scope: Scope) -> Token:
    with store.reading() as session:
        token = find_token(session, secret) if secret else None
    if token is None:
        problem = "the token is unknown, revoked or expired" if secret else "a token is needed"
        raise HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})
    if not grants(token, scope):
        raise HTTPException(403, f"this needs the {scope} scope, and the token has {token.scope}")
    return token


def _needs(scope: Scope) -> Callable[..., Token]:
    def token_of(store: Store, bearer: Bearer) -> Token:
        return authorize(store, bearer.credentials if bearer else None, scope)

    return token_of


def _reading(
    request: Request, store: Store, settings: Configured, bearer: Bearer
) -> Iterator[Session]:
    # In the API the cookie opens reads alone, so another site's form can do nothing with it.
    if not settings.public_reads:
        authorize(store, _secret_of(request, bearer), "read")
    with store.reading() as session:
        yield session


Reader = Annotated[Session, Depends(_reading)]
Submitter = Annotated[Token, Depends(_needs("submit"))]
RunnerToken = Annotated[Token, Depends(_needs("runner"))]
Admin = Annotated[Token, Depends(_needs("admin"))]
