"""Starts the recorder in every Python process of a command. Its folder is put on PYTHONPATH.

The recorder's modules are loaded as a package of another name, since copyhunt need not be installed
there, and since they must hide none of the project's.
"""

import importlib
import json
import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from types import ModuleType

if __name__ == "sitecustomize":
    folder = os.path.dirname(__file__)
    sys.path[:] = [each for each in sys.path if each != folder]
    if (hidden := PathFinder.find_spec("sitecustomize")) and hidden.loader:
        sys.modules["sitecustomize"] = module = module_from_spec(hidden)
        hidden.loader.exec_module(module)
    if "COPYHUNT_RECORDING" in os.environ:
        sys.modules["copyhunt_recorder"] = package = ModuleType("copyhunt_recorder")
        package.__path__ = [folder]
        settings = json.loads(os.environ["COPYHUNT_RECORDING"])
        importlib.import_module("copyhunt_recorder.watching").start(**settings)
