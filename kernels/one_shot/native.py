"""Loads the native code, once for each array library."""

import ctypes
import logging
import sys
import sysconfig
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from ..arrays.dtypes import warn_of_lost_imaginary_parts
from ..arrays.streams import cupy_stream, torch_stream_reader
from ..backends.compile_cache import CompileError
from .builds import build_for
from .launchers import launcher_for
from .recipes import recipe_for


class Native(NamedTuple):
    """The functions of copy_once.cpp, which says what they take and return."""

    copy_once: Callable[[list[Any], list[Any], int], tuple[int, int] | None]
    describe: Callable[[list[Any], list[Any]], tuple[bytes | None, int]]


@cache
def native_for(library: str) -> Native | None:
    """None where it cannot be built: a GPU host need not have a C++ compiler."""
    if library == "dlpack" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        return None
    module = sys.modules[library]
    try:
        make = ctypes.PyDLL(str(build_for(library))).make_functions
    except (CompileError, OSError) as error:
        logging.getLogger(__name__).warning(
            "foreach_copy will plan each new list of %s arrays in Python, which is much slower: %s",
            library,
            str(error)[:1000],
        )
        return None
    make.argtypes, make.restype = (ctypes.py_object,), ctypes.py_object
    if library == "torch":
        classes: tuple[type, ...] = (module.Tensor, module.nn.Parameter)
        current_stream = torch_stream_reader()
    else:
        classes, current_stream = (module.ndarray,), lambda device: cupy_stream(device).handle
    parts = (classes, recipe_for, launcher_for, current_stream, warn_of_lost_imaginary_parts)
    return Native(*make(parts))
