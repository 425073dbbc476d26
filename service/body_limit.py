"""Refuses an oversized request before it is held in memory."""

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_REPORT_BYTES = 64 << 20
MAX_OTHER_BYTES = 64 << 10


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        limit = MAX_REPORT_BYTES if scope.get("path", "").endswith("/report") else MAX_OTHER_BYTES
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, f"the body is larger than the limit of {limit >> 10} KiB")
            return message

        await self._app(scope, counted, send)
