"""Says what to change in copyhunt.toml when a subject cannot be imported."""

import json
import sys
from pathlib import Path

from copyhunt.runners.child.protocol import Setup


def hint_for(error: ImportError, setup: Setup) -> str:
    if setup.root is None:
        return f"install it for {sys.executable}"
    root, package = Path(setup.root), (error.name or "").partition(".")[0]
    if "cannot open shared object file" in str(error):
        return "add that library's folder to LD_LIBRARY_PATH in [subject.env]"
    if folder := _folder_holding(package, root):
        if str(folder) not in sys.path:
            relative = json.dumps(str(folder.relative_to(root)), ensure_ascii=False)
            return f"add import_paths = [{relative}] to [subject]"
    elif isinstance(error, ModuleNotFoundError) and package != _package_of(setup.operator.entry):
        return "list it in a requirements file under `install`, or set a `python` that has it"
    is_installed = Path(sys.prefix).is_relative_to(root)
    if not is_installed and any((root / name).exists() for name in ("setup.py", "pyproject.toml")):
        return 'if it has to be built, add install = ["."] to [subject]'
    return "check `entry`, and that the module is committed or made by the build"


def _package_of(entry: str) -> str:
    return entry.partition(":")[0].partition(".")[0]


def _folder_holding(package: str, root: Path) -> Path | None:
    if not package.isidentifier():
        return None
    for depth in ("", "*/", "*/*/"):
        for name in (f"{package}/__init__.py", f"{package}.py", f"{package}.*so"):
            folders = (path.parents[name.count("/")] for path in sorted(root.glob(depth + name)))
            # What lies inside a package is that package's, and not the module that is missing.
            if found := [f for f in folders if f == root or not (f / "__init__.py").exists()]:
                return found[0]
    return None
