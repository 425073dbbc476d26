"""Bearer tokens. Only their hashes are stored."""

import hashlib
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from copyhunt.owners_token import read_owners_token, write_owners_token
from copyhunt.service.projects.projects import project_named
from copyhunt.service.store.database import Database
from copyhunt.service.store.models import Scope, Token, now

_GRANTS: dict[Scope, set[Scope]] = {
    "read": {"read"},
    "submit": {"read", "submit"},
    "runner": {"runner"},
    "admin": {"read", "submit", "runner", "admin"},
}


def create_token(
    session: Session,
    scope: Scope,
    name: str,
    projects: Sequence[str] = (),
    days: float | None = None,
) -> str:
    """With no projects it is for all, and with no days it never expires."""
    secret = f"ch_{secrets.token_urlsafe(32)}"
    token = Token(name=name, scope=scope, digest=_digest(secret))
    token.project_ids = sorted({project_named(session, each).id for each in projects}) or None
    token.expires_at = None if days is None else now() + timedelta(days=days)
    session.add(token)
    return secret


def owners_token(database: Database) -> str:
    """An admin token that only the owner of this home can read. A revoked one is replaced."""
    with database.writing() as session:
        if (secret := read_owners_token()) is None or find_token(session, secret) is None:
            write_owners_token(secret := create_token(session, "admin", "owner"))
    return secret


def live_tokens(session: Session) -> list[Token]:
    return list(session.scalars(_live().order_by(Token.id)))


def find_token(session: Session, secret: str) -> Token | None:
    return session.scalar(_live().where(Token.digest == _digest(secret)))


def _live() -> Select[Token]:
    is_in_time = Token.expires_at.is_(None) | (Token.expires_at > now())
    return select(Token).where(Token.revoked_at.is_(None), is_in_time)


@contextmanager
def temporary_token(database: Database, scope: Scope, name: str) -> Iterator[str]:
    with database.writing() as session:
        secret = create_token(session, scope, name)
    try:
        yield secret
    finally:
        with database.writing() as session:
            if token := find_token(session, secret):
                token.revoked_at = now()


def grants(token: Token, scope: Scope) -> bool:
    return scope in _GRANTS[token.scope]


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
