"""The environment variables of a build, a subject and a project's commands."""

import os
import re
from pathlib import Path

from copyhunt.packages.venvs import prepend

_PLACEHOLDER = re.compile(r"\$\{(\w+)\}|\{root\}")
_SEPARATORS = {"CXXFLAGS": " ", "LD_PRELOAD": ":"}


def project_variables(declared: dict[str, str], root: Path, env: dict[str, str]) -> dict[str, str]:
    """Fills in {root}, and ${NAME} from `env`."""

    def fill(match: re.Match[str]) -> str:
        return env.get(match[1], "") if match[1] else str(root)

    return {name: _PLACEHOLDER.sub(fill, value) for name, value in declared.items()}


def add_flavour(env: dict[str, str], extra: dict[str, str], declared: dict[str, str]) -> None:
    """A sanitizer's variables win, but a project keeps its own flags and preloaded libraries."""
    for name, value in extra.items():
        if name == "PATH":
            prepend(env, name, [value])
        elif name in _SEPARATORS and name in declared:
            env[name] = f"{value}{_SEPARATORS[name]}{env[name]}"
        else:
            env[name] = value
    if "XDG_CACHE_HOME" in extra:  # wheels built for a sanitizer must not reach the user's cache
        env["PIP_CACHE_DIR"] = os.path.join(extra["XDG_CACHE_HOME"], "pip")
