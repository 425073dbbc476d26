"""Compiles the native code for one array library, as the installed version lays its objects out."""

import ctypes
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..backends.compile_cache import CompileError
from ..backends.host_compiler import build_library
from ..planning.variant import kernel_files

_FOLDER = Path(__file__).parent
# With their symbols visible, the builds for two array libraries would share one cache of recipes.
_FLAGS = ("-O2", "-DNDEBUG", "-fexceptions", "-fvisibility=hidden", "-fno-plt")
_WORD_BYTES = 8


def build_for(library: str) -> Path:
    files = {path.name: path.read_text() for path in sorted(_FOLDER.glob("*.[ch]*"))}
    source = f'#include "read_{library}.h"\n#include "copy_once.cpp"\n'
    flags = {"torch": _torch_flags, "cupy": _cupy_flags}.get(library, lambda _: [])
    return build_library(source, files | kernel_files(), [*_FLAGS, *flags(sys.modules[library])])


def _torch_flags(torch: Any) -> list[str]:
    folder, tensor = Path(torch.__file__).parent, torch.empty(0, device="cpu")
    return [
        "-std=c++20" if torch.__version__ >= "2.11" else "-std=c++17",
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        # PyTorch's header for its Python objects would need Python.h.
        f"-DTENSOR_IMPL_OFFSET={_offset_in(tensor, _word_is(tensor._cdata))}",
        # Nothing reads this. It gives each build of PyTorch its own file in the cache.
        f"-DBUILT_FOR={torch.__version__}.{torch.version.git_version}",
        f"-I{folder / 'include'}",
        f"-L{folder / 'lib'}",
        # conda keeps the headers and the library in its environment's own folders.
        f"-idirafter{sys.base_prefix}/include",
        f"-L{sys.base_prefix}/lib",
        "-lc10",
    ]


def _cupy_flags(cupy: Any) -> list[str]:
    """Finds each field by its value, in an array over memory that is never touched."""
    address, device, shape, strides = 0x7654321000, 4321, (3, 5, 7), (1100, 220, 28)
    memory = cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(address, 4096, None, device), 0)
    array = cupy.ndarray(shape, np.dtype("f4"), memory, strides)
    offsets = {
        "DATA": _offset_in(array, _word_is(id(memory))),
        "DTYPE": _offset_in(array, _word_is(id(array.dtype))),
        "SHAPE": _offset_in(array, _vector_is(shape), words=2),
        "STRIDES": _offset_in(array, _vector_is(strides), words=2),
        "POINTER": _offset_in(memory, _word_is(address)),
        "DEVICE": _offset_in(memory, lambda at: ctypes.c_int.from_address(at).value == device),
    }
    return [f"-D{name}_OFFSET={offset}" for name, offset in offsets.items()]


def _offset_in(owner: object, is_at: Callable[[int], bool], words: int = 1) -> int:
    last = type(owner).__basicsize__ - words * _WORD_BYTES
    found = [offset for offset in range(0, last + 1, _WORD_BYTES) if is_at(id(owner) + offset)]
    if len(found) != 1:
        raise CompileError(f"this version of {type(owner)} has a layout that is not known")
    return found[0]


def _word_is(value: int) -> Callable[[int], bool]:
    return lambda at: ctypes.c_uint64.from_address(at).value == value


def _vector_is(values: tuple[int, ...]) -> Callable[[int], bool]:
    """A C++ vector starts with the addresses of its first element and of its end."""

    def is_at(at: int) -> bool:
        begin, end = (ctypes.c_uint64 * 2).from_address(at)
        if begin < 1 << 16 or end - begin != _WORD_BYTES * len(values):
            return False
        return tuple((ctypes.c_int64 * len(values)).from_address(begin)) == values

    return is_at
