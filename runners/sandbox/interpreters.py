"""Finds the folders that an interpreter needs, wherever its owner has put them."""

import json
import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from copyhunt.home import variables_without_secrets
from copyhunt.runners.sandbox.bubblewrap import looking_only
from copyhunt.runners.sandbox.view import View, installed_in

_SECONDS = 60
_DESCRIBE = """
import glob, json, os, site, sys, urllib.parse
editable = []
for folder in sys.path:
    for path in glob.glob(os.path.join(glob.escape(folder), "*.dist-info", "direct_url.json")):
        with open(path) as file:
            origin = json.load(file)
        if origin.get("dir_info", {}).get("editable"):
            editable.append(urllib.parse.unquote(urllib.parse.urlparse(origin["url"]).path))
prefixes = [sys.prefix, sys.base_prefix]
print()
print(json.dumps([sys.executable, prefixes, sys.path + editable, site.getuserbase()]))
"""


@dataclass(frozen=True)
class Interpreter:
    executable: str  # the real one, if the name was that of a version manager's script
    view: View = field(default_factory=View)
    user_base: str = ""


def describe_interpreter(python: str, clone: Path | None) -> Interpreter | None:
    """None if it does not start. Nothing of the working clone is seen but an environment in it."""
    with suppress(OSError, subprocess.TimeoutExpired, ValueError, TypeError):
        answer = subprocess.run(
            looking_only([python, "-P", "-c", _DESCRIBE]),
            env=variables_without_secrets(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
        )
        executable, prefixes, paths, user_base = json.loads(
            answer.stdout.strip().rpartition(b"\n")[2]
        )
        installed = [part for prefix in prefixes for part in installed_in(Path(prefix))]
        view = View((*installed, *_links_from(Path(executable))))
        for folder in (Path(path) for path in paths if os.path.isabs(path) and os.path.isdir(path)):
            if folder.name.endswith("-packages"):
                view |= View((folder,))
            elif not any(map(folder.is_relative_to, filter(None, (clone, *installed)))):
                # A source tree, less .env and .git
                view |= View((folder,), tuple(folder.glob(".*")))
        return Interpreter(executable, view, user_base)
    return None


def _links_from(path: Path) -> list[Path]:
    if not path.is_symlink():
        return [path]
    return [path, *_links_from(Path(os.path.normpath(path.parent / path.readlink())))]
