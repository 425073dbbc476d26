"""Builds and loads the native code, once for each array library."""

import ctypes
import logging
import sys
import sysconfig
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from ..compile_cache import CompileError
from ..dtypes import warn_of_lost_imaginary_parts
from ..host_compiler import build_library
from ..streams import cupy_stream, torch_stream_reader
from ..variant import kernel_files
from .launchers import launcher_for
from .recipes import recipe_for

_FOLDER = Path(__file__).parent
# With their symbols visible, the builds for two array libraries would share one cache of recipes.
_FLAGS = ("-O2", "-DNDEBUG", "-fexceptions", "-fvisibility=hidden")
_POINTER_BYTES = ctypes.sizeof(ctypes.c_void_p)

# Takes the two lists and an architecture's number. copy_once.cpp says what it returns.
CopyOnce = Callable[[list[Any], list[Any], int], tuple[int, int, bytes | None] | None]


@cache
def native_for(library: str) -> CopyOnce | None:
    """None where it cannot be built: a GPU host need not have a C++ compiler."""
    if library == "dlpack" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        return None
    module = sys.modules[library]
    try:
        make = ctypes.PyDLL(str(_build(library))).make_copy_once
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
    copy_once: CopyOnce = make(parts)
    return copy_once


def _build(library: str) -> Path:
    files = {path.name: path.read_text() for path in sorted(_FOLDER.glob("*.[ch]*"))}
    source = f'#include "read_{library}.h"\n#include "copy_once.cpp"\n'
    flags = _torch_flags(sys.modules["torch"]) if library == "torch" else ()
    return build_library(source, files | kernel_files(), (*_FLAGS, *flags))


def _torch_flags(torch: Any) -> tuple[str, ...]:
    folder = Path(torch.__file__).parent
    return (
        "-std=c++20" if torch.__version__ >= "2.11" else "-std=c++17",
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        f"-DTENSOR_IMPL_OFFSET={_tensor_impl_offset(torch)}",
        # Nothing reads this. It gives each build of PyTorch its own file in the cache.
        f"-DBUILT_FOR={torch.__version__}.{torch.version.git_version}",
        f"-I{folder / 'include'}",
        f"-L{folder / 'lib'}",
        "-lc10",
    )


def _tensor_impl_offset(torch: Any) -> int:
    """PyTorch's header for its Python objects needs Python.h, so the place is looked up."""
    tensor = torch.empty(0, device="cpu")
    for offset in range(0, torch.Tensor.__basicsize__, _POINTER_BYTES):
        if ctypes.c_void_p.from_address(id(tensor) + offset).value == tensor._cdata:
            return offset
    raise CompileError(f"the tensors of PyTorch {torch.__version__} have a layout that is unknown")
