"""Builds the kernels for the GPU or the host, and launches them."""

import ctypes
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent
ON_GPU = os.environ.get("COPYHUNT_DEVICE") == "cuda"
BINARY = FOLDER / ("kernels.cubin" if ON_GPU else "kernels.so")


def build():
    source = "".join(f'#include "{path}"\n' for path in sorted(FOLDER.glob("*.cu")))
    if not ON_GPU:
        flags = ["-std=c++17", "-O2", "-fno-strict-aliasing", "-shared", "-fPIC", "-x", "c++"]
        sys.exit(
            subprocess.run(["g++", *flags, "-", "-o", BINARY], input=source, text=True).returncode
        )

    # NVRTC itself, because CuPy's compile step flushes subnormals.
    from cupy.cuda import Device, nvrtc

    program = nvrtc.createProgram(source, "minicopy.cu", (), ())
    arch = f"-arch=sm_{Device().compute_capability}"
    try:
        nvrtc.compileProgram(program, [arch, "-std=c++17", "-lineinfo", f"-I{FOLDER}"])
    except nvrtc.NVRTCError:
        sys.exit(nvrtc.getProgramLog(program))
    BINARY.write_bytes(nvrtc.getCUBIN(program))


def address(array):
    return array.data.ptr if ON_GPU else array.ctypes.data


def launch(name, blocks, threads, argument):
    """Every kernel takes one struct, by value."""
    if not ON_GPU:
        _kernel(name)(blocks, threads, ctypes.byref(argument))
        return
    from cupy import cuda

    pointer = ctypes.c_void_p(ctypes.addressof(argument))
    grid, stream = (blocks, 1, 1, threads, 1, 1), cuda.get_current_stream().ptr
    cuda.driver.launchKernel(_kernel(name).ptr, *grid, 0, stream, ctypes.addressof(pointer), 0)


@cache
def _kernel(name):
    if not ON_GPU:
        return ctypes.CDLL(str(BINARY))[name]
    import cupy

    return cupy.RawModule(path=str(BINARY)).get_function(name).kernel
