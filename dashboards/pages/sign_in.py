"""Signing in keeps a token in a cookie."""

from typing import Annotated, Literal

from fastapi import Depends, Form, HTTPException, Request, Response

from copyhunt.dashboards.routing import go_to, page_router, sign_in_page
from copyhunt.dashboards.visit import check_form_key
from copyhunt.service.api.access import COOKIE, Store, authorize

router = page_router()

_Needed = Literal["read", "submit"]  # for what the visitor is about to do


@router.get("/sign-in")
def sign_in_form(
    request: Request,
    store: Store,
    token: str | None = None,
    back: str = "/",
    scope: _Needed = "read",
) -> Response:
    """With a token, it is the link that `copyhunt serve` prints."""
    if token is None:
        return sign_in_page(200, None, back, scope)
    return sign_in(request, store, token, back, scope)


@router.post("/sign-in")
def sign_in(
    request: Request,
    store: Store,
    token: Annotated[str, Form()] = "",
    back: Annotated[str, Form()] = "/",
    scope: Annotated[_Needed, Form()] = "read",
) -> Response:
    try:
        authorize(store, token.strip(), scope)
    except HTTPException as error:
        return sign_in_page(error.status_code, error.detail, back, scope)
    response, is_https = go_to(back), request.url.scheme == "https"
    response.set_cookie(COOKIE, token.strip(), httponly=True, samesite="lax", secure=is_https)
    return response


@router.post("/sign-out", dependencies=[Depends(check_form_key)])
def sign_out() -> Response:
    response = go_to("/sign-in")
    response.delete_cookie(COOKIE)
    return response
