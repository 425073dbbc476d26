"""Keeps a report on disk until the service has it."""

import hashlib
import json
import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from copyhunt.home import private_folder
from copyhunt.model.report import Report
from copyhunt.runners.worker.api import Api, RefusedError
from copyhunt.support.plain import to_plain
from copyhunt.support.whole_files import writing_whole

log = logging.getLogger(__name__)

MAX_REFUSED_FILES = 20


class Spool:
    """One for each service and token, since only a lease's own token can report on it."""

    def __init__(self, api: Api, token: str) -> None:
        self._api = api
        self._folder = private_folder("spool") / hashlib.sha256(token.encode()).hexdigest()[:16]

    def keep(self, lease_key: str, report: Report) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        path = self._folder / f"{lease_key}.json"
        write_report_file(path, report, lease=lease_key)
        return path

    def send(self, path: Path, retries: int | None = None) -> None:
        """The file is gone after a refusal too, but not while the service is away."""
        with suppress(FileNotFoundError):  # the runner of another GPU was quicker
            try:
                report = json.loads(path.read_bytes())["report"]
                self._api.post(f"/leases/{path.stem}/report", report, retries=retries)
            except (RefusedError, ValueError):
                set_aside(path)
                raise
            path.unlink()

    def send_all(self) -> None:
        for path in sorted(self._folder.glob("*.json")):
            try:
                self.send(path, retries=0)
            except ValueError as error:
                log.warning("%s was set aside in spool/refused: %s", path.name, error)


def write_report_file(path: Path, report: Report, **context: Any) -> None:
    with writing_whole(path) as file:
        json.dump({**context, "report": to_plain(report)}, file)


def set_aside(path: Path) -> None:
    folder = private_folder("spool") / "refused"
    folder.mkdir(exist_ok=True)
    path.replace(folder / path.name)
    for old in sorted(folder.iterdir(), key=os.path.getmtime)[:-MAX_REFUSED_FILES]:
        old.unlink(missing_ok=True)
