"""Parses the bodies that hold a report, in no more memory than a real one of the limit's size."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from fastapi import HTTPException, Request
from fastapi.exceptions import RequestValidationError
from pydantic import TypeAdapter, ValidationError
from pydantic_core import SchemaValidator, from_json

from copyhunt.model.report import Report

# A sample takes ten bytes or more, and a list or a key stands for several of them.
MAX_VALUES, MAX_LISTS_AND_KEYS = 6_000_000, 1_000_000
_MAX_PROBLEMS = 1000

_Body = TypeVar("_Body")
_Result = TypeVar("_Result")

# Parsed, a report is many times its size, and two threads would parse no faster than one.
_PARSER = ThreadPoolExecutor(1)


@dataclass(frozen=True)
class Upload:
    project: str
    report: Report
    partial: bool = False


async def read_body(
    request: Request, kind: type[_Body], then: Callable[[_Body], _Result]
) -> _Result:
    """The route calls it once it knows the sender. FastAPI would read the body before that."""
    body = await request.body()
    return await asyncio.wrap_future(_PARSER.submit(lambda: then(_parsed(kind, body))))


def described_as(kind: type) -> dict[str, Any]:
    """A route's `openapi_extra`."""
    schema = {"schema": {"$ref": f"#/components/schemas/{kind.__name__}"}}
    return {"requestBody": {"required": True, "content": {"application/json": schema}}}


def body_schemas() -> dict[str, Any]:
    schema = TypeAdapter(Upload).json_schema(ref_template="#/components/schemas/{model}")
    return {**schema.pop("$defs"), Upload.__name__: schema}


def _parsed(kind: type, body: bytes) -> Any:
    structures = body.count(b"[") + body.count(b"{") + body.count(b":")
    if body.count(b",") > MAX_VALUES or structures > MAX_LISTS_AND_KEYS:
        limits = f"{MAX_VALUES:,} values, or {MAX_LISTS_AND_KEYS:,} lists and keys"
        raise HTTPException(413, f"the body has more than {limits}")
    try:  # parsed first, or each of pydantic's errors would have its own copy of the body
        return _validator(kind).validate_python(from_json(body))
    except ValidationError as error:
        if error.error_count() > _MAX_PROBLEMS:
            raise HTTPException(422, "the body is nothing like a report") from None
        problems = error.errors(include_input=False, include_url=False)
        raise RequestValidationError([p | {"loc": ("body", *p["loc"])} for p in problems]) from None
    except ValueError as error:
        problem = {"type": "json_invalid", "loc": ("body",), "msg": f"Invalid JSON: {error}"}
        raise RequestValidationError([problem]) from None


@cache
def _validator(kind: type) -> SchemaValidator:
    return SchemaValidator(_failing_fast(TypeAdapter(kind).core_schema))


def _failing_fast(schema: Any) -> Any:
    """Or pydantic would keep an error for each of a list's million wrong items."""
    if isinstance(schema, list):
        return list(map(_failing_fast, schema))
    if not isinstance(schema, dict):
        return schema
    stop = {"fail_fast": True} if schema.get("type") in ("tuple", "dict") else {}
    return {key: _failing_fast(value) for key, value in schema.items()} | stop
