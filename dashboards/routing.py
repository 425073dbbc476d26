"""Routes that answer a refusal or a failure with a page, where the API would answer with JSON."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from copyhunt.dashboards.links import here, link, local_path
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
                if request.method == "GET":
                    return sign_in_page(error.status_code, error.detail, here(request), "read")
                back = await _form_as_it_was(request)
                return sign_in_page(error.status_code, error.detail, back, "submit")
            except OperationalError:
                return error_page(503, "the store is away; try again in a moment")
            except Exception:
                log.exception("%s failed", request.url.path)
                return error_page(500, "copyhunt failed; the service's log has the details")

        return handle_refusals


async def _form_as_it_was(request: Request) -> str:
    """The address of the form's page, filled in. It is not sent again: it may be another site's."""
    typed = {name: str(value) for name, value in (await request.form()).items()}
    typed.pop("form_key", None)
    page = urlsplit(local_path(typed.pop("back", "/")))
    return link(page.path, **{**dict(parse_qsl(page.query)), **typed})


def sign_in_page(status: int, problem: str | None, back: str, scope: str) -> Response:
    return render("sign_in.html", status, problem=problem, back=back, scope=scope)


def page_router() -> APIRouter:
    return APIRouter(include_in_schema=False, route_class=_PageRoute)


def error_page(status: int, problem: str) -> Response:
    return render("error.html", status, problem=problem, code=status)


def go_to(path: str) -> Response:
    return RedirectResponse(local_path(path), 303)
