"""Refusals that have an HTTP status of their own."""

from copyhunt.support.errors import InputError


class NotFoundError(InputError):
    pass


class ConflictError(InputError):
    pass


class QueueFullError(InputError):
    pass


def status_of(error: InputError) -> int:
    return {NotFoundError: 404, ConflictError: 409, QueueFullError: 429}.get(type(error), 422)
