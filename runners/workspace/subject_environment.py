"""The environment variables of a build, a subject and a project's commands."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from copyhunt.home import SECRETS

_PLACEHOLDER = re.compile(r"\$\{(\w+)\}|\{root\}")
_SEPARATORS = {"CXXFLAGS": " ", "LD_PRELOAD": ":"}
# Each of these would send pip's files somewhere else than the build's own environment.
_PIP_DESTINATIONS = ("PIP_PREFIX", "PIP_PYTHON", "PIP_ROOT", "PIP_TARGET")


def runners_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in SECRETS}


def project_variables(declared: dict[str, str], root: Path, env: dict[str, str]) -> dict[str, str]:
    """Fills in {root}, and ${NAME} from `env`."""

    def fill(match: re.Match[str]) -> str:
        return env.get(match[1], "") if match[1] else str(root)

    return {name: _PLACEHOLDER.sub(fill, value) for name, value in declared.items()}


def prepend(env: dict[str, str], name: str, folders: Iterable[str | Path]) -> None:
    if joined := os.pathsep.join(filter(None, [*map(str, folders), env.get(name)])):
        env[name] = joined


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


def activate(env: dict[str, str], venv: Path) -> None:
    prepend(env, "PATH", [venv / "bin"])
    env["VIRTUAL_ENV"], env["PIP_USER"] = str(venv), "false"
    for name in _PIP_DESTINATIONS:
        env.pop(name, None)
