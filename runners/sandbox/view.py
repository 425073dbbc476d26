"""What the code in a sandbox sees of the machine's files.

It sees nothing but what is listed: the system, the tools that the runner's variables name, its
interpreter, and what the operator adds. Some places are hidden even where they lie inside one of
those. The deeper of two paths wins, so an interpreter in a hidden home is still seen.
"""

import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from copyhunt.home import home

PATHS_SETTING = "COPYHUNT_SANDBOX_PATHS"

_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/sys"),
    *("/etc", "/etc/resolv.conf"),  # which may be a link into /run
)
# The parts of a compiler's, a toolkit's or an interpreter's folder. Others may be anyone's.
_INSTALLED = re.compile(
    r"bin|lib|lib64|libexec|include|share|ssl|nvvm|targets|extras|compute-sanitizer"
    r"|compiler_compat|\w+-\w+-linux-gnu|pyvenv\.cfg|pip\.conf"
)


@dataclass(frozen=True)
class View:
    readable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()

    def __or__(self, other: "View") -> "View":
        return View(self.readable + other.readable, self.hidden + other.hidden)


def machine_view(variables: Mapping[str, str]) -> View:
    """`variables` are those that the runner passes on, and never a project's own."""
    hidden = (Path.home(), home(), *_store_files(), *_private_files(Path("/etc")))
    named = (path for value in variables.values() for path in _paths_in(value))
    tools = [path for path in named if not any(map(path.is_relative_to, hidden))]
    added = _paths_in(os.environ.get(PATHS_SETTING, ""))
    readable = (*map(Path, _SYSTEM), *(each for path in tools for each in _with_its_kit(path)))
    return View((*readable, *added), hidden)


def installed_in(prefix: Path) -> list[Path]:
    """The parts of a folder that has `bin` and `lib`."""
    is_personal = prefix in (Path.home(), Path.home() / ".local")  # whose `share` has keyrings
    with suppress(OSError):
        parts = (path for path in prefix.iterdir() if _INSTALLED.fullmatch(path.name))
        return [path for path in parts if not (is_personal and path.name == "share")]
    return []


def program_with_its_kit(program: str) -> list[Path]:
    """A program is often a link, or a script that starts another beside it."""
    folders = {Path(program).absolute().parent, Path(program).resolve().parent}
    return [path for folder in folders for path in _with_its_kit(folder)]


def _with_its_kit(path: Path) -> list[Path]:
    return installed_in(path.parent) if path.name == "bin" else [path]


def _paths_in(value: str) -> list[Path]:
    parts = value.split(os.pathsep) if value.startswith("/") else []
    parts += re.findall(r"(?:^|\s)(?:file://)?(/[^\s:]+)(?=\s|$)", value)
    return [Path(part) for part in parts if part.startswith("/") and os.path.exists(part)]


def _store_files() -> Iterable[Path]:
    scheme, _, name = os.environ.get("COPYHUNT_DATABASE_URL", "").partition(":///")
    path = Path(name).absolute()
    return path.parent.glob(f"{path.name}*") if scheme.startswith("sqlite") and name else ()


def _private_files(folder: Path) -> Iterator[Path]:
    """Those that not every user may read. A runner that is root owns them."""
    with suppress(OSError):
        for entry in os.scandir(folder):
            if not entry.stat(follow_symlinks=False).st_mode & stat.S_IROTH:
                yield Path(entry.path)
            elif entry.is_dir(follow_symlinks=False):
                yield from _private_files(Path(entry.path))
