"""Follows a log that compute-sanitizer is still writing."""

import re
import time
from contextlib import suppress
from pathlib import Path

from copyhunt.importers.sanitizer_log import fold_records
from copyhunt.importers.sanitizer_text import MARK, read_records
from copyhunt.model.report import Fault
from copyhunt.runners.child.protocol import PLANTED_PREFIX
from copyhunt.support.untrusted_folders import open_within

MAX_UNREAD_BYTES = 4 << 20

_WHOLE_RECORDS = re.compile(f".*\\n{MARK} *\\r?\\n".encode(), re.DOTALL)  # each ends in a bare mark


class LiveLog:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._position = 0

    def is_flooded(self) -> bool:
        return self.path.exists() and self.path.stat().st_size - self._position > MAX_UNREAD_BYTES

    def has_news(self) -> bool:
        """Whether a record has been begun since the last `take`, other than a planted one."""
        records, problem = _read(self._unread())
        return problem is not None or not all(map(_is_planted, records))

    def wait_for_planted(self, seconds: float) -> bool:
        """The tool writes in order, so all that happened before the planted fault is then there."""
        deadline = time.monotonic() + seconds
        while PLANTED_PREFIX.encode() not in _whole_records(self._unread()):
            if time.monotonic() > deadline or self.is_flooded():
                return False
            time.sleep(0.002)
        return True

    def take(self) -> tuple[tuple[Fault, ...], str | None]:
        """The subject's faults in the whole records since the last call, and what else is amiss."""
        unread = self._unread()
        whole = _whole_records(unread)
        self._position += len(whole)
        records, problem = _read(whole)
        # The tool's own errors end in no bare mark.
        problem = problem or _read(unread[len(whole) :].rpartition(b"\n")[0])[1]
        return fold_records([record for record in records if not _is_planted(record)]), problem

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)
        self._position = 0

    def _unread(self) -> bytes:
        with suppress(OSError), open_within(self.path.parent, self.path) as log:
            log.seek(self._position)
            return log.read(MAX_UNREAD_BYTES)
        return b""


def _read(data: bytes) -> tuple[list[Fault], str | None]:
    return read_records(data.decode(errors="replace"))


def _whole_records(data: bytes) -> bytes:
    """Half a record would pass for another fault, one with no source line."""
    match = _WHOLE_RECORDS.match(data)
    return match[0] if match else b""


def _is_planted(record: Fault) -> bool:
    return any(PLANTED_PREFIX in (frame.function or "") for frame in record.stack)
