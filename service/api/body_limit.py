"""Refuses an oversized request before it is held in memory."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_REPORT_BYTES = 64 << 20
MAX_OTHER_BYTES = 64 << 10

# These routes read their own bodies, and only once the token and the lease have been checked.
_LARGE_PATHS = ("/report", "/reports", "/imports")


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limit = MAX_REPORT_BYTES if scope["path"].endswith(_LARGE_PATHS) else MAX_OTHER_BYTES
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if max(received, int(Headers(scope=scope).get("content-length", 0))) > limit:
                raise HTTPException(413, f"the body is larger than the limit of {limit >> 10} KiB")
            return message

        return await self._app(scope, counted, send)
