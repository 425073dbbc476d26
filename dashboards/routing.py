"""Routes that answer a refusal or a failure with a page, where the API would answer with JSON."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from copyhunt.dashboards.links import here, local_path
from copyhunt.dashboards.rendering import render
from copyhunt.service.errors import status_of
from copyhunt.support.errors import InputError

log = logging.getLogger(__name__)


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Any]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

        async def handle_refusals(request: Request) -> Response:
            if "%00" in request.url.query or "\0" in request.scope["path"]:
                return error_page(422, "the address holds a NUL character")
            try:
                return await handle(request)
            except InputError as error:
                return error_page(status_of(error), str(error))
            except RequestValidationError as error:
                problem = error.errors()[0]
                return error_page(422, f"{problem['loc'][-1]}: {problem['msg']}")
            except HTTPException as error:
                if error.status_code not in (401, 403):
                    return error_page(error.status_code, error.detail)
                back = here(request) if request.method == "GET" else "/"
                return render("sign_in.html", error.status_code, problem=error.detail, back=back)
            except OperationalError:
                return error_page(503, "the store is away; try again in a moment")
            except Exception:
                log.exception("%s failed", request.url.path)
                return error_page(500, "copyhunt failed; the service's log has the details")

        return handle_refusals


def page_router() -> APIRouter:
    return APIRouter(include_in_schema=False, route_class=_PageRoute)


def error_page(status: int, problem: str) -> Response:
    return render("error.html", status, problem=problem, code=status)


def go_to(path: str) -> Response:
    return RedirectResponse(local_path(path), 303)
