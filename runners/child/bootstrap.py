"""Run by path with the subject's interpreter, in which copyhunt need not be installed.

Arguments: the folders that hold copyhunt, NumPy and ml_dtypes, the module of this package to run,
and the channel for it to talk through.
"""

import gc
import importlib
import importlib.machinery
import importlib.util
import sys


def _import_from(folders: list[str], name: str) -> None:
    """Imports one package from our environment, without exposing the rest of it."""
    spec = importlib.machinery.PathFinder.find_spec(name, folders)
    assert spec is not None and spec.loader is not None, f"{name} is not in {folders}"
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


if __name__ == "__main__":
    gc.disable()  # until the imports are done, which leave little to collect
    *ours, server, channel = sys.argv[1:]
    del sys.path[0], sys.argv[1:]
    for needed in ("numpy", "ml_dtypes"):
        if importlib.util.find_spec(needed) is None:
            try:
                _import_from(ours, needed)
            except ImportError:  # built for another version of Python
                sys.exit(f"{sys.executable} needs {needed}: pip install numpy ml_dtypes")
    _import_from(ours, "copyhunt")
    importlib.import_module(f"copyhunt.runners.child.{server}").main(channel)
