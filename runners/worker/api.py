"""HTTP to the service, for runners and other clients."""

import logging
import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from copyhunt.owners_token import owners_token_for
from copyhunt.support.errors import InputError
from copyhunt.support.masking import redact

if TYPE_CHECKING:
    import httpx

log = logging.getLogger(__name__)

RETRY_DELAYS_SECONDS = (1, 2, 4, 8, 15)
PATIENCE_SECONDS = 600  # for a service that is being restarted or upgraded

_Answer = TypeVar("_Answer")


class ServiceAwayError(Exception):
    pass


class RefusedError(InputError):
    def __init__(self, response: "httpx.Response") -> None:
        super().__init__(f"the service refused: {_reason(response)}")
        self.status = response.status_code


class Api:
    def __init__(self, server: str, token: str | None) -> None:
        import httpx  # slow to import, and local commands never get here

        try:
            url = httpx.URL(server)
        except httpx.InvalidURL:
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise InputError(f"{redact(server)!r} is not an http:// or https:// URL", "server")
        self.server = redact(server.rstrip("/"))
        self._http = httpx.Client(
            base_url=f"{server.rstrip('/')}/api/v1",
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=httpx.Timeout(600, connect=20),  # a submit may wait for a first clone
            # A proxy of the environment's cannot reach our loopback.
            mounts=dict.fromkeys(("all://127.0.0.1", "all://localhost")),
        )

    def get(self, path: str, **query: Any) -> Any:
        given = {name: value for name, value in query.items() if value is not None}
        return self._request("GET", path, None, params=given)

    def post(self, path: str, body: Any, *, retries: int | None = None, **options: Any) -> Any:
        """The answer's JSON, or None if it has no body."""
        return self._request("POST", path, retries, json=body, **options)

    def close(self) -> None:
        self._http.close()

    def _request(self, method: str, path: str, retries: int | None, **options: Any) -> Any:
        import httpx

        for delay in (0, *RETRY_DELAYS_SECONDS[:retries]):
            time.sleep(delay)
            try:
                response = self._http.request(method, path, **options)
            except httpx.TransportError as error:
                trouble = str(error) or type(error).__name__
                continue
            if response.is_success:
                try:
                    return response.json() if response.content else None
                except ValueError:
                    raise InputError(f"{self.server} does not answer as copyhunt") from None
            if not response.is_server_error:
                raise RefusedError(response)
            trouble = _reason(response).partition("\n")[0]
        raise ServiceAwayError(f"cannot reach {self.server}: {trouble}")


def retry_while_away(call: Callable[[], _Answer], seconds: float = PATIENCE_SECONDS) -> _Answer:
    """Repeats a call that is safe to repeat, while the service is away."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return call()
        except ServiceAwayError as error:
            if time.monotonic() >= deadline:
                raise
            log.warning("%s; waiting for it", error)


def find_token(server: str) -> str | None:
    """COPYHUNT_TOKEN, or else the owner's if the service is this user's own."""
    return os.environ.get("COPYHUNT_TOKEN", "").strip() or owners_token_for(server)


def token_for(server: str, scope: str) -> str:
    token = find_token(server)
    if not token or not (token.isascii() and token.isprintable()):
        advice = f"set it to a token from `copyhunt token create --scope {scope}`"
        raise InputError(advice, "COPYHUNT_TOKEN")
    return token


def _reason(response: "httpx.Response") -> str:
    try:
        detail = response.json()["detail"]
        return detail if isinstance(detail, str) else f"{detail[0]['msg']}"
    except (ValueError, LookupError, TypeError):
        return f"status {response.status_code}, {response.text[:200]}"
