"""Whether the store can be reached and written, as far as this process has seen."""

import sqlite3
import time
from math import inf

from sqlalchemy.exc import DBAPIError, OperationalError

from copyhunt.support.errors import MachineError
from copyhunt.support.masking import redact

OUT_OF_SPACE = "as on a full disk or at a file-size limit"

# Small writes may go on working while every report fails, so one success proves nothing.
_FULL_REMEMBERED_SECONDS = 60
_STUCK_SECONDS = 30
# PostgreSQL's error codes, and a class of them.
_DISK_FULL, _IO_ERROR, _STATEMENT_TOO_LARGE = "53100", "58030", "54"


class StoreError(MachineError, OperationalError):
    """The store is away or cannot be written."""

    def __init__(self, error: DBAPIError) -> None:
        assert error.orig is not None
        OperationalError.__init__(self, None, None, error.orig)
        self.is_out_of_space = is_out_of_space(error.orig)

    def __str__(self) -> str:
        cause = redact(str(self.orig).partition("\n")[0])
        if self.is_out_of_space:
            return f"the store cannot be written, {OUT_OF_SPACE}: {cause}"
        return f"the store is away: {cause}"

    @property
    def public_message(self) -> str:
        """A failed connection's own message names the database's host and user."""
        return str(self) if self.is_out_of_space else "the store is away"


class StoreHealth:
    """Its times are of the monotonic clock."""

    def __init__(self) -> None:
        self.last_error: StoreError | None = None
        self.failed_at = -inf
        self.longest_write_seconds = 0.0
        self._write_began_at = inf

    def note_failure(self, error: StoreError) -> None:
        if not _code_of(error.orig).startswith(_STATEMENT_TOO_LARGE):  # that is one request's fault
            self.last_error, self.failed_at = error, time.monotonic()

    def note_write_began(self) -> None:
        self._write_began_at = time.monotonic()

    def note_write_ended(self) -> None:
        seconds, self._write_began_at = time.monotonic() - self._write_began_at, inf
        self.longest_write_seconds = max(self.longest_write_seconds, seconds)

    @property
    def write_problem(self) -> str | None:
        """What a read that works cannot show."""
        is_recent = time.monotonic() - self.failed_at < _FULL_REMEMBERED_SECONDS
        if self.last_error and self.last_error.is_out_of_space and is_recent:
            return self.last_error.public_message
        if time.monotonic() - self._write_began_at > _STUCK_SECONDS:
            return f"one write has held the store for over {_STUCK_SECONDS} s"
        return None


def is_out_of_space(error: BaseException) -> bool:
    """At a quota or a file-size limit, both databases report only a failed write."""
    if isinstance(error, sqlite3.Error):
        name = getattr(error, "sqlite_errorname", "")
        return name.startswith(("SQLITE_FULL", "SQLITE_IOERR")) and "READ" not in name
    return _code_of(error) in (_DISK_FULL, _IO_ERROR)


def _code_of(error: BaseException | None) -> str:
    return getattr(error, "sqlstate", None) or ""
