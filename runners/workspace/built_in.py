"""The built-in subjects, whose revision is the version that is installed."""

import subprocess
import sys

from copyhunt import __version__
from copyhunt.config.file import Config
from copyhunt.config.subject import SubjectConfig
from copyhunt.runners.operators.copy.operator import Copy
from copyhunt.runners.operators.foreach.operator import FAMILY
from copyhunt.support.errors import InputError
from copyhunt.support.plain import suggestion

_MODULE = "copyhunt.runners.child.builtin"
OURS = "copyhunt"
OUR_COPY = Copy("copyhunt.kernels:foreach_copy", f"{_MODULE}:copyhunt_prepare")

BUILT_IN = {
    OURS: SubjectConfig(OUR_COPY.entry, prepare=OUR_COPY.prepare, reads_arch=True),
    "torch": SubjectConfig(f"{_MODULE}:torch_foreach", "torch"),
    FAMILY: SubjectConfig(arrays="torch"),
    "torch-loop": SubjectConfig(f"{_MODULE}:torch_loop", "torch"),
    "cupy-loop": SubjectConfig(f"{_MODULE}:cupy_loop", "cupy"),
}

_PRINT_VERSION = """
import importlib.metadata as metadata, sys
print(metadata.version(metadata.packages_distributions()[sys.argv[1]][0]))
"""


def built_in_config(name: str) -> Config:
    if name not in BUILT_IN:
        raise InputError(f"{name!r} is not built in; {suggestion(name, BUILT_IN)}", "subject")
    return Config(BUILT_IN[name])


def installed_version(name: str, python: str | None) -> str:
    if name == OURS:
        return __version__
    library, python = built_in_config(name).subject.arrays, python or sys.executable
    try:
        result = subprocess.run(
            [python, "-c", _PRINT_VERSION, library], capture_output=True, text=True, check=False
        )
    except OSError as error:
        raise InputError(f"cannot run {python}: {error.strerror}", "python") from error
    return result.stdout.strip() if result.returncode == 0 else "not-installed"
