"""Works out the [subject] table of a repository from the files that it has."""

import re
from pathlib import Path, PurePosixPath
from typing import Literal

from copyhunt.cli.init.entry_search import FUNCTION, Module, find_module, module_named, source_of
from copyhunt.config.subject import SubjectConfig
from copyhunt.support.errors import InputError

STAND_IN = "copyhunt.kernels:foreach_copy"

_ENVIRONMENTS = (".venv/bin/python", "venv/bin/python")
_BUILD_TABLE = re.compile(r"^\[+(build-system|tool\.setuptools)\b", re.MULTILINE)
_PYTHON_COMMAND = re.compile(r"\b(python[\d.]*|pytest|asv)\b|\.py\b")


def guess_subject(
    root: Path, entry: str | None, build: str | None, commands: list[str]
) -> SubjectConfig:
    module = module_named(root, entry.partition(":")[0]) if entry else None
    if not (entry or commands):
        if (module := find_module(root)) is None:
            return SubjectConfig(STAND_IN, build=build)
        entry = f"{module.name}:{FUNCTION}"
    if not (entry or any(map(_PYTHON_COMMAND.search, commands))):
        return SubjectConfig(build=build or _make(root, is_packaged=False))

    project = _project_folder(root, module)
    install = _requirements(root, project)
    if project is not None and build is None:  # a given command says how the project is built
        install.append(str(project))
    import_path = module.import_path if module else None
    if module is None and any(root.glob("src/*/__init__.py")):
        import_path = "src"
    try:
        return SubjectConfig(
            entry or "",
            _arrays(root, module),
            build=build or _make(root, is_packaged=project is not None),
            python=next((name for name in _ENVIRONMENTS if (root / name).exists()), None),
            install=tuple(install),
            import_paths=(import_path,) if import_path else (),
        )
    except ValueError as error:
        raise InputError(str(error)) from None


def _project_folder(root: Path, module: Module | None) -> PurePosixPath | None:
    """The nearest one above the module that pip can build."""
    for folder in module.file.parents if module else [PurePosixPath()]:
        is_package = bool(folder.parts) and (root / folder / "__init__.py").exists()
        if (root / folder / "setup.py").exists() and not is_package:
            return folder
        if _BUILD_TABLE.search(source_of(root / folder / "pyproject.toml")):
            return folder
    return None


def _requirements(root: Path, project: PurePosixPath | None) -> list[str]:
    places = [PurePosixPath(), project or PurePosixPath()]
    names = dict.fromkeys(str(folder / "requirements.txt") for folder in places)
    found = [name for name in names if (root / name).exists()]
    # With nothing to build, a pyproject.toml only lists dependencies.
    if project is None and re.search(r"(?m)^dependencies\b", source_of(root / "pyproject.toml")):
        found.append("pyproject.toml")
    return found


def _make(root: Path, *, is_packaged: bool) -> str | None:
    """A Python package's Makefile usually holds chores, unless it links a library."""
    if not (root / "Makefile").exists():
        return None
    return "make" if not is_packaged or "-shared" in source_of(root / "Makefile") else None


def _arrays(root: Path, module: Module | None) -> Literal["auto", "cupy", "torch"]:
    if module is None:
        return "auto"
    source = source_of(root / module.file)
    if match := re.search(r"^(?:import|from) (torch|cupy)\b", source, re.MULTILINE):
        return "torch" if match[1] == "torch" else "cupy"
    return "torch" if "torch.utils" in source_of(root / "setup.py") else "auto"
