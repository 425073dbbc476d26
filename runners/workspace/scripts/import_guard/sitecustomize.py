"""Watches where every Python process of a revision imports the project's modules from.

Its folder is put on PYTHONPATH, so Python runs it at its start. A chosen release wins over a copy
in the checkout. An import of the project's code from outside the checkout is noted in a file, from
which the runner learns that it cannot vouch for the run.
"""

import json
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType
from typing import Any

_FOLDER, _PLUGIN = os.path.dirname(__file__), "copyhunt_pytest_plugin"
_NOT_SOURCE = ("site-packages", "dist-packages")


class ImportGuard:
    def __init__(self, settings: dict[str, Any], notes: str) -> None:
        self._root, self._clone = settings["root"], settings["clone"]
        self._copies, self._release = set(settings["copies"]), settings["release"]
        self._notes = notes

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self._release:
            return PathFinder.find_spec(name, [self._release[name]])
        if (path is not None and name not in self._copies) or name == "copyhunt":
            return None
        # Only those behind us: one in front has had its turn, and may be asking us.
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if spec.has_location and spec.origin:
                    self._check(name, os.path.realpath(spec.origin))
                return spec
        return None

    def _check(self, name: str, file: str) -> None:
        if not _is_in(file, self._root) and (name in self._copies or self._is_in_clone(file)):
            with open(self._notes, "a") as notes:
                notes.write(json.dumps([name, file]) + "\n")

    def _is_in_clone(self, file: str) -> bool:
        """The clone may also hold a virtual environment, or the interpreter itself."""
        is_installed = any(part in _NOT_SOURCE for part in file.split(os.sep))
        is_pythons = _is_in(file, os.path.dirname(os.path.realpath(os.__file__)))
        return _is_in(file, self._clone) and not (is_installed or is_pythons)


class PytestHook:
    """Adds our plugin to pytest's own.

    Naming it in a variable would break any pytest that is started with another PYTHONPATH.
    """

    def find_spec(self, name: str, *_: object) -> None:
        # pytest imports this while it still has to make its first configuration.
        if name == "_pytest.python" and (config := sys.modules.get("_pytest.config")):
            spec = spec_from_file_location(_PLUGIN, os.path.join(_FOLDER, "pytest_plugin.py"))
            assert spec and spec.loader
            sys.modules[_PLUGIN] = plugin = module_from_spec(spec)
            spec.loader.exec_module(plugin)
            vars(config)["default_plugins"] += (_PLUGIN,)


def _is_in(file: str, folder: str | None) -> bool:
    return folder is not None and file.startswith(folder + os.sep)


def _run_the_one_that_we_hide() -> None:
    sys.path[:] = [each for each in sys.path if each != _FOLDER]
    spec = PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    if "COPYHUNT_OWN_CODE" in os.environ and "COPYHUNT_IMPORT_NOTES" in os.environ:
        notes = os.environ["COPYHUNT_IMPORT_NOTES"]
        open(notes, "a").close()  # which shows that a guard was there
        sys.meta_path.insert(0, ImportGuard(json.loads(os.environ["COPYHUNT_OWN_CODE"]), notes))
    if "COPYHUNT_TEST_RUN" in os.environ:
        sys.meta_path.insert(0, PytestHook())
    _run_the_one_that_we_hide()
