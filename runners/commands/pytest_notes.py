"""Reads what our plugin has noted of a command's pytest runs."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from copyhunt.importers.junit import JunitCase, worst_results
from copyhunt.support.errors import InputError
from copyhunt.support.plain import from_plain
from copyhunt.support.text_files import read_text

_MAX_BYTES, _MAX_MESSAGE = 128 << 20, 500


@dataclass
class PytestNotes:
    has_run: bool = False
    finished: list[JunitCase] = field(default_factory=list)  # by the runs that were cut off
    unfinished: list[str] = field(default_factory=list)
    reported: list[str] = field(default_factory=list)  # during which a sanitizer's log grew


def read_pytest_notes(folder: Path) -> PytestNotes:
    found = PytestNotes()
    for path in sorted(folder.glob("*.notes")):
        found.has_run, results, running, latest = True, [], dict[str, bool](), list[str]()
        for line in read_text(path, _MAX_BYTES, within=folder).splitlines():
            with suppress(ValueError, KeyError, TypeError, AttributeError, InputError):  # cut short
                note = json.loads(line)
                name = str(note["name"])
                if note["status"] == "started":
                    running[name] = True
                elif note["status"] == "ended":
                    running.pop(name, None)
                    # A log can lag behind the program.
                    found.reported += [name, *latest] if note["was_reported"] else []
                    latest = [name]
                else:
                    note["message"] = " ".join(note["message"].split())[:_MAX_MESSAGE]
                    results.append(from_plain(JunitCase, note))
        if running:
            found.finished += [each for each in worst_results(results) if each.name not in running]
            found.unfinished += running
    return found
