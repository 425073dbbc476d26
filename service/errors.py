"""Refusals that have an HTTP status of their own."""

from copyhunt.errors import InputError


class NotFoundError(InputError):
    pass


class ConflictError(InputError):
    pass


def status_of(error: InputError) -> int:
    return {NotFoundError: 404, ConflictError: 409}.get(type(error), 422)
