"""Makes sure that the Python which a run imports is the revision's own."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from copyhunt.packages.venvs import prepend
from copyhunt.runners.errors import UnavailableError
from copyhunt.support.untrusted_folders import open_within

FIND_COPIES = Path(__file__).parent / "scripts/find_copies.py"
NOTES_VARIABLE = "COPYHUNT_IMPORT_NOTES"

_GUARD = Path(__file__).parent / "scripts/import_guard"
_SOURCE_FOLDERS = ("src", "python", "lib")
_PROJECT_FILES = ("pyproject.toml", "setup.py")
_OTHERS_FOLDERS = re.compile(r"(third|3rd)[-_]?party|vendor(ed)?|extern(al)?|deps|examples?|tests?")
_DROPS_THE_GUARD = re.compile(r"\bPYTHONPATH=|\bpython[\d.]* +-[IE]|\benv +-")


@dataclass(frozen=True)
class OwnCode:
    """What the guard in each Python process is told. scripts/find_copies.py finds the last two."""

    root: str | None = None
    clone: str | None = None
    copies: tuple[str, ...] = ()  # the project's modules that the interpreter has elsewhere too
    release: dict[str, str] = field(default_factory=dict)  # each of its modules' folder

    def guard(self, env: dict[str, str]) -> None:
        env["COPYHUNT_OWN_CODE"] = json.dumps(asdict(self))
        prepend(env, "PYTHONPATH", [_GUARD])

    def check_imports(self, notes: Path) -> None:
        """Raises UnavailableError if a guard has noted an import from outside the checkout."""
        with suppress(OSError, ValueError, TypeError), open_within(notes.parent, notes) as file:
            name, origin = json.loads(file.readline(10_000))
            raise UnavailableError(
                f"{name} was imported from {origin} and not from the revision: "
                + self._advice(str(name))
            )

    def check_was_guarded(self, command: str, notes: Path) -> None:
        if self.copies and _DROPS_THE_GUARD.search(command) and not notes.exists():
            raise UnavailableError(
                f"{self.copies[0]} is also installed outside the revision, and the command drops "
                "PYTHONPATH, so it may have run that copy: write PYTHONPATH=folder:$PYTHONPATH"
            )

    def _advice(self, name: str) -> str:
        root, stem = Path(self.root or ""), name.replace(".", "/")
        for folder in module_folders(root, ()):
            if (folder / stem).is_dir() or (folder / f"{stem}.py").exists():
                relative = json.dumps(str(folder.relative_to(root)), ensure_ascii=False)
                return (
                    f"add import_paths = [{relative}] to [subject], or `install` if it must be "
                    "built; give a script that old commits lack with --overlay"
                )
        return (
            "set `install` or `import_paths` in [subject] so that the revision has it, "
            "or give it to old commits with --overlay"
        )


def module_folders(root: Path, import_paths: Sequence[Path]) -> list[Path]:
    """Where a checkout's own modules may lie, whether or not copyhunt.toml says so."""
    nested = (file.parent for name in _PROJECT_FILES for file in sorted(root.glob(f"*/{name}")))
    projects = [root, *(each for each in nested if not _OTHERS_FOLDERS.fullmatch(each.name))]
    folders = [project / name for project in projects for name in ("", *_SOURCE_FOLDERS)]
    usable = (f for f in folders if f.is_dir() and (f == root or not (f / "__init__.py").exists()))
    return list(dict.fromkeys((*import_paths, *usable)))
