"""Tells the revision's own code from other copies of it that the interpreter can see."""

import os
import sys
from pathlib import Path

from copyhunt.runners.child.protocol import Setup


class WrongCopyError(Exception):
    """Every revision would be judged by the same code."""


def check_origins(modules: set[str], setup: Setup) -> None:
    if setup.root is None:
        return
    installed = _installed_files(setup.root, elsewhere=True)
    for name in sorted(modules):
        # Not module.__file__: a lazy module would import things, or raise, to answer it.
        file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
        if not isinstance(file, str) or name.partition(".")[0] == "copyhunt":
            continue
        path = Path(os.path.realpath(file))
        if str(path) in installed or _is_working_copy(path, setup.root, setup.working_clone):
            raise WrongCopyError(
                f"{name} was imported from {path} and not from the revision: "
                "set `install` or `import_paths` in [subject] so that the revision has it"
            )


def installed_from(root: str) -> set[str]:
    """The files that the build has put into site-packages for the checkout's own projects."""
    return _installed_files(root, elsewhere=False)


def _is_working_copy(path: Path, root: str, clone: str | None) -> bool:
    """As when the user's clone is on PYTHONPATH, or installed with `pip install -e`."""
    if clone is None or path.is_relative_to(root) or not path.is_relative_to(clone):
        return False
    if "site-packages" in path.parts or "lib-dynload" in path.parts:  # an environment kept there
        return False
    return path.suffix == ".so" or (root / path.relative_to(clone)).exists()


def _installed_files(root: str, *, elsewhere: bool) -> set[str]:
    """Those of the checkout's own projects: as the build installed them, or any other copy."""
    own_folders = [folder for folder in sys.path if Path(folder).is_relative_to(root)]
    if not any(any(Path(folder).glob("*-info/direct_url.json")) for folder in own_folders):
        return set()
    from importlib.metadata import distributions  # a tenth of the time that a start takes

    address = f'"{Path(root).as_uri()}'
    found = distributions(path=own_folders)
    projects = [each for each in found if address in (each.read_text("direct_url.json") or "")]
    if elsewhere:
        others = [folder for folder in sys.path if folder not in own_folders]
        projects = [copy for own in projects for copy in distributions(name=own.name, path=others)]
    files = [file for project in projects for file in project.files or ()]
    return {os.path.realpath(file.locate()) for file in files}
