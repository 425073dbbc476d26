"""Compiles CUDA C++ with NVRTC, which needs no GPU.

CuPy's own compile step is no use here: it flushes subnormals, and is tied to one NVRTC version.
"""

import ctypes
import os
import re
import signal
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from .compile_cache import CompileError, cached

OLDEST_DRIVER = (12, 0)
UPGRADE_THE_DRIVER = "upgrade NVIDIA's driver to 525 or newer, which CUDA 12 needs"

_OPTIONS = ("--std=c++17", "--generate-line-info", "--ftz=false")
_MAJOR_VERSIONS = (13, 12)


class Nvrtc:
    def __init__(self, path: str) -> None:
        self.path = path
        self._library = ctypes.CDLL(path)
        major, minor, count = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
        self._library.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
        self.version = (major.value, minor.value)
        self._library.nvrtcGetNumSupportedArchs(ctypes.byref(count))
        numbers = (ctypes.c_int * count.value)()
        self._library.nvrtcGetSupportedArchs(numbers)
        self.architectures = tuple(numbers)
        # NVRTC opens this by name, which fails outside the loader's path unless it is loaded.
        builtins = Path(path).with_name(f"libnvrtc-builtins.so.{major.value}.{minor.value}")
        if builtins.exists():
            ctypes.CDLL(str(builtins.absolute()))

    def build(self, source: str, headers: Mapping[str, str], target: str) -> Path:
        """A cached cubin for a target such as sm_90, or PTX for one such as compute_70."""

        def write(path: Path) -> None:
            path.write_bytes(self.compile(source, headers, target)[0])

        inputs = (source, headers, target, _OPTIONS, self.version)
        return cached(inputs, ".cubin" if target.startswith("sm_") else ".ptx", write)

    def compile(
        self, source: str, headers: Mapping[str, str], target: str, *more_options: str
    ) -> tuple[bytes, str]:
        """Returns the code and the compiler's log."""
        program = ctypes.c_void_p()
        texts, names = _strings(*headers.values()), _strings(*headers)
        self._library.nvrtcCreateProgram(
            ctypes.byref(program), source.encode(), b"variant.cu", len(headers), texts, names
        )
        try:
            options = _strings(f"--gpu-architecture={target}", *_OPTIONS, *more_options)
            failed = self._library.nvrtcCompileProgram(program, len(options), options)
            log = self._output(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
            if failed:
                raise CompileError(f"NVRTC could not compile for {target}:\n{log}")
            if target.startswith("sm_"):
                return self._output(program, "CUBIN"), log
            return self._output(program, "PTX").rstrip(b"\0"), log
        finally:
            self._library.nvrtcDestroyProgram(ctypes.byref(program))
            # Some versions leave these with SA_RESTART, so that they would no longer end a wait.
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.siginterrupt(number, True)

    def _output(self, program: ctypes.c_void_p, what: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(self._library, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        getattr(self._library, f"nvrtcGet{what}")(program, buffer)
        return buffer.raw


def architecture_number(arch: str) -> int:
    if not (match := re.fullmatch(r"sm_([1-9]\d{1,2})", arch)) or int(match[1]) < 70:
        raise ValueError(f"arch must be sm_70 or newer, written like sm_70, not {arch!r}")
    return int(match[1])


def choose_compiler(gpu: int, wanted: int, driver: tuple[int, int]) -> tuple[Nvrtc, str]:
    """The NVRTC and target that run architecture `wanted`'s code on architecture `gpu`.

    `driver` is the newest CUDA version that the driver supports.
    """
    if wanted > gpu:
        raise CompileError(f"code for sm_{wanted} cannot run on an sm_{gpu} GPU")
    as_ptx = wanted != gpu
    for compiler in installed():
        # A driver loads the cubins of its whole major version, but no PTX newer than itself.
        is_loadable = compiler.version <= driver if as_ptx else compiler.version[0] <= driver[0]
        if is_loadable and wanted in compiler.architectures:
            return compiler, f"compute_{wanted}" if as_ptx else f"sm_{wanted}"
    raise CompileError(
        f"no NVRTC that compiles for sm_{wanted} and suits a CUDA {driver[0]}.{driver[1]} driver "
        f"was found: {_how_to_install(wanted, driver, as_ptx)}"
    )


def _how_to_install(wanted: int, driver: tuple[int, int], as_ptx: bool) -> str:
    if driver < OLDEST_DRIVER:
        return UPGRADE_THE_DRIVER
    major = 12 if wanted < 75 else min(driver[0], max(_MAJOR_VERSIONS))
    package = "nvidia-cuda-nvrtc-cu12" if major == 12 else "nvidia-cuda-nvrtc"
    if as_ptx and major == driver[0]:
        package = f"'{package}=={major}.{driver[1]}.*'"
    return f"pip install {package}, or set COPYHUNT_NVRTC to the library"


def installed() -> Iterator[Nvrtc]:
    """Every NVRTC that loads, best first. Lazy, since each is a library of 100 MB."""
    chosen = os.environ.get("COPYHUNT_NVRTC")
    paths = [chosen] if chosen else []
    toolkits = [os.environ.get("CUDA_PATH"), os.environ.get("CONDA_PREFIX"), "/usr/local/cuda"]
    for major in _MAJOR_VERSIONS:
        name = f"libnvrtc.so.{major}"
        paths += [
            str(path) for root in sys.path for path in Path(root).glob(f"nvidia/*/lib/{name}")
        ]
        paths += [f"{root}/{lib}/{name}" for root in toolkits if root for lib in ("lib64", "lib")]
        paths.append(name)
    return filter(None, map(_load, paths))


@cache
def _load(path: str) -> Nvrtc | None:
    try:
        return Nvrtc(path)
    except (OSError, AttributeError):
        return None


def _strings(*texts: str) -> Any:
    return (ctypes.c_char_p * len(texts))(*(text.encode() for text in texts))
