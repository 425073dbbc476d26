"""Prints the version of the interpreter that runs this file, and of each package that it sees.

The argument, if any, is a checkout. Its own projects are left out, since they are the subject.
"""

import json
import os
import sys
from collections.abc import Iterator


def installed(folder: str, checkout: str | None) -> Iterator[tuple[str, str]]:
    """A wheel's folder is named after it. Reading every METADATA would take ten times as long."""
    for entry in sorted(os.listdir(folder)):
        stem, kind = os.path.splitext(entry)
        path = os.path.join(folder, entry)
        if kind not in (".dist-info", ".egg-info") or (checkout and _is_from(checkout, path)):
            continue
        if kind == ".dist-info":
            name, _, version = stem.rpartition("-")
            yield name, version
        else:
            from importlib.metadata import Distribution

            metadata = Distribution.at(path).metadata
            yield metadata["Name"] or "", metadata["Version"] or ""


def _is_from(checkout: str, path: str) -> bool:
    if not path.startswith(checkout + os.sep):
        return False
    if "site-packages" not in path.removeprefix(checkout):
        return True
    from pathlib import Path

    origin = Path(path, "direct_url.json")
    return origin.exists() and f'"{Path(checkout).as_uri()}' in origin.read_text()


if __name__ == "__main__":
    checkout = sys.argv[1] if sys.argv[1:] else None
    found = [("python", sys.version.split()[0])]
    for folder in filter(os.path.isdir, sys.path):
        found += installed(folder, checkout)
    print(f"\n{json.dumps(found)}")  # a .pth file may have printed something
