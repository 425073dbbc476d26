"""Writes bubblewrap's command lines."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from copyhunt.home import cache_folder, temporary_folder
from copyhunt.runners.sandbox.view import View, machine_view

TEMPORARY = "/sandbox/tmp"  # on disk, and short enough for the path of a socket
OWN_FAILURE = "bwrap: "  # how its own messages start

_PROGRAM = "bwrap"
# The cgroup stays, since a subject's process reads its limits there.
_ISOLATION = (
    *("--unshare-user-try", "--unshare-ipc", "--unshare-pid", "--unshare-uts"),
    *("--cap-drop", "ALL", "--new-session", "--die-with-parent"),
)
_OWN_FILE_SYSTEMS = ("--proc", "/proc", "--dev", "/dev")
_NOT_SHARED = (Path("/tmp"), Path("/proc"), Path("/dev"))
_HOW_TO_GET = "install bubblewrap, from your distribution or conda-forge"
_HOW_TO_ALLOW = "let this user, or this container, make user namespaces"


@dataclass(frozen=True)
class Access:
    view: View
    writable: tuple[Path, ...] = ()
    temporary: Path | None = None
    has_network: bool = False
    has_gpu: bool = False


def confined(
    command: Sequence[str], cwd: Path, env: Mapping[str, str], access: Access, private: Path
) -> list[str]:
    """The command line to start with no variables. `private` is a folder that no sandbox sees.

    The variables must not be bubblewrap's own, or a project's LD_PRELOAD would run outside. They
    and the other options travel in a file, since every user can read a command line.
    """
    options = [*_ISOLATION, *([] if access.has_network else ["--unshare-net"])]
    options += [*_OWN_FILE_SYSTEMS, "--tmpfs", "/tmp", *_mounts(access), "--chdir", str(cwd)]
    if access.temporary:
        options += ["--bind", str(access.temporary), TEMPORARY]
    for device in Path("/dev").glob("nvidia*") if access.has_gpu else ():
        options += ["--dev-bind", str(device), str(device)]
    for name, value in env.items():
        options += ["--setenv", name, value]
    with tempfile.NamedTemporaryFile(dir=private, delete=False) as file:
        file.write(b"".join(os.fsencode(option) + b"\0" for option in options))
    program = shutil.which(_PROGRAM) or _PROGRAM
    return ["/bin/sh", "-c", 'exec "$@" 9<"$0"', file.name, program, "--args", "9", "--", *command]


def looking_only(command: Sequence[str]) -> list[str]:
    """For a program that a project names. It can change nothing, and cannot be a project's own."""
    options = [*_ISOLATION, "--unshare-net", "--ro-bind", "/", "/", *_OWN_FILE_SYSTEMS]
    for folder in filter(Path.is_dir, (Path("/run"), cache_folder(), temporary_folder())):
        options += ["--tmpfs", str(folder.resolve())]
    return [_PROGRAM, *options, "--chdir", "/", "--", *command]


def why_no_sandbox() -> str | None:
    """Tries one, since a container or a cluster may deny what it needs."""
    if shutil.which(_PROGRAM) is None:
        return f"bubblewrap was not found: {_HOW_TO_GET}"
    with tempfile.TemporaryDirectory() as folder:
        command = confined(["/bin/true"], Path("/"), {}, Access(machine_view({})), Path(folder))
        trial = subprocess.run(command, env={}, capture_output=True, errors="replace")
    if trial.returncode:
        return f"bubblewrap cannot start ({' '.join(trial.stderr.split())[:200]}): {_HOW_TO_ALLOW}"
    return None


def _mounts(access: Access) -> Iterator[str]:
    """Shallow paths come first, so that deeper ones lie on top of them."""
    hidden = {path.resolve() for path in access.view.hidden if path.exists()} - {Path("/")}
    named = sorted(set(access.view.readable))
    readable = {path.resolve() for path in named if path.exists()} - hidden
    readable -= {path for path in readable if any(own.is_relative_to(path) for own in _NOT_SHARED)}
    modes = dict.fromkeys(readable, "--ro-bind-try") | dict.fromkeys(hidden, "hide")
    modes |= {path.resolve(): "--bind-try" for path in access.writable}

    def mode_above(path: Path) -> str:
        return next((modes[parent] for parent in path.parents if parent in modes), "hide")

    for path, mode in sorted(modes.items()):
        if mode == mode_above(path):
            continue
        if mode != "hide":
            yield from (mode, str(path), str(path))
        elif path.is_dir():
            yield from ("--tmpfs", str(path))
        else:
            yield from ("--ro-bind", os.devnull, str(path))
    linked: list[Path] = []
    for path in sorted({*named, *access.writable}):
        is_missing = mode_above(path) == "hide" and not any(map(path.is_relative_to, linked))
        if path.resolve() != path and path.resolve() in modes and is_missing:
            linked.append(path)
            yield from ("--symlink", str(path.resolve()), str(path))
