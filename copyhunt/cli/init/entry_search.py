"""Looks through a repository for the module of its foreach copy."""

import ast
import re
import warnings
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from copyhunt.git.command import git_records
from copyhunt.support.errors import InputError
from copyhunt.support.text_files import read_text

FUNCTION = "foreach_copy"

_NATIVE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu")
_NATIVE_MODULE = re.compile(r"(?:PyInit_|(?:PYBIND11|NB)_MODULE\(\s*)(\w+)")
# In setup.py, or under [tool.setuptools] of pyproject.toml.
_EXTENSION = re.compile(
    r"""(?:Extension\(\s*(?:name\s*=\s*)?|ext-modules[^"']*name\s*=\s*)["']([\w.]+)["']"""
)


@dataclass(frozen=True)
class Module:
    name: str
    file: PurePosixPath
    import_path: str | None = None  # None for the root


def find_module(root: Path) -> Module | None:
    """A definition counts before a package that only passes the function on."""
    files = files_of(root)
    modules = [module_of(root, file) for file in files if file.suffix == ".py"]
    passing_on = []
    for module in modules:
        if not all(map(str.isidentifier, module.name.split("."))):
            continue
        source = source_of(root / module.file)
        if re.search(rf"^def {FUNCTION}\(", source, re.MULTILINE):
            return module
        if module.file.name == "__init__.py" and _binds_function(source):
            passing_on.append(module)
    return passing_on[0] if passing_on else _find_extension(root, files)


def module_named(root: Path, name: str) -> Module | None:
    """The module's file, or else that of the package which holds it."""
    modules = [module_of(root, file) for file in files_of(root) if file.suffix == ".py"]
    for wanted in (name, name.partition(".")[0]):
        if module := next((module for module in modules if module.name == wanted), None):
            return module
    return None


def source_of(path: Path) -> str:
    try:
        return read_text(path, 1 << 20)
    except InputError:
        return ""


def files_of(root: Path) -> list[PurePosixPath]:
    """Those nearest to the root come first, and tests last."""
    names = git_records("ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=root)
    files = [file for file in map(PurePosixPath, names) if "site-packages" not in file.parts]
    return sorted(files, key=lambda file: (file.parts[0] in ("test", "tests"), len(file.parts)))


def module_of(root: Path, file: PurePosixPath) -> Module:
    start = _import_path_of(root, file)
    parts = file.relative_to(start).with_suffix("").parts
    name = ".".join(parts).removesuffix(".__init__")
    return Module(name, file, str(start) if start.parts else None)


def _import_path_of(root: Path, file: PurePosixPath) -> PurePosixPath:
    def is_package(folder: PurePosixPath) -> bool:
        return (root / folder / "__init__.py").exists()

    folders = list(reversed(file.parents))[1:]
    for folder in folders:
        # A stray src/__init__.py does not make `src` the name that the code imports itself by.
        if folder.name == "src" and not (is_package(folder) and folder == file.parent):
            return folder
        if is_package(folder):
            return folder.parent
    return PurePosixPath()


def _binds_function(source: str) -> bool:
    if FUNCTION not in source:
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return False
    for node in ast.walk(tree):
        if isinstance(node, ast.alias) and (node.asname or node.name) == FUNCTION:
            return True
        if isinstance(node, ast.Name) and node.id == FUNCTION and isinstance(node.ctx, ast.Store):
            return True
    return False


def _find_extension(root: Path, files: list[PurePosixPath]) -> Module | None:
    recipes = source_of(root / "setup.py") + source_of(root / "pyproject.toml")
    declared = _EXTENSION.findall(recipes)
    for file in files:
        source = source_of(root / file) if file.suffix in _NATIVE_SUFFIXES else ""
        if f'"{FUNCTION}"' not in source or not (native := _NATIVE_MODULE.search(source)):
            continue
        for name in declared:
            if native[1] in (name.rpartition(".")[2], "TORCH_EXTENSION_NAME"):
                package = module_named(root, name)
                return Module(name, file, package.import_path if package else None)
    return None
