"""What benchmarks/explained_slowdowns.py recorded on an H100."""

import json

from copyhunt.model.trace import Recording
from copyhunt.support.plain import from_plain
from tests.paths import DATA


def recorded(name):
    return from_plain(Recording, json.loads((DATA / "traces" / f"{name}.json").read_text()))
