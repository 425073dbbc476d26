"""Bearer tokens. Only their hashes are stored."""

import hashlib
import secrets

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.service.models import Scope, Token, now

_GRANTS: dict[Scope, set[Scope]] = {
    "read": {"read"},
    "submit": {"read", "submit"},
    "runner": {"runner"},
    "admin": {"read", "submit", "runner", "admin"},
}


def create_token(session: Session, scope: Scope, name: str) -> str:
    secret = f"ch_{secrets.token_urlsafe(32)}"
    session.add(Token(name=name, scope=scope, digest=_digest(secret)))
    return secret


def create_first_admin_token(session: Session) -> str | None:
    if session.scalar(select(Token.id).where(Token.scope == "admin")) is not None:
        return None
    return create_token(session, "admin", "first admin")


def find_token(session: Session, secret: str) -> Token | None:
    query = select(Token).where(Token.digest == _digest(secret), Token.revoked_at.is_(None))
    return session.scalar(query)


def revoke_token(session: Session, secret: str) -> None:
    if token := find_token(session, secret):
        token.revoked_at = now()


def grants(token: Token, scope: Scope) -> bool:
    return scope in _GRANTS[token.scope]


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
