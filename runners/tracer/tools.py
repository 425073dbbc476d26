"""Finds CUPTI and nvdisasm, and builds the tracer."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from copyhunt.kernels import CompileError
from copyhunt.kernels.backends.host_compiler import build_library
from copyhunt.model.trace import GpuLimits
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.machine import cuda_driver as cuda
from copyhunt.runners.machine.devices import Device

_SOURCES = Path(__file__).parents[1] / "csrc"
_CUPTI_PACKAGES = {13: "nvidia-cuda-cupti", 12: "nvidia-cuda-cupti-cu12"}
_LIMIT_ATTRIBUTES = (16, 39, 106, 82, 81, 111)  # CUdevice_attribute, in the order of GpuLimits

HOW_TO_GET_NVDISASM = (
    "pip install nvidia-cuda-nvdisasm; for a V100, put the nvdisasm of CUDA 12 on PATH"
)


def build_tracer() -> Path:
    headers = {"cupti_abi.h": (_SOURCES / "cupti_abi.h").read_text()}
    try:
        return build_library((_SOURCES / "tracer.cpp").read_text(), headers, ["-ldl", "-pthread"])
    except CompileError as error:
        raise UnavailableError(str(error).partition("\n")[0].rstrip(":")) from error


def find_cupti(device: Device, pythons: Sequence[str] = ()) -> Path:
    """PyTorch brings one, so it is also looked for beside those interpreters."""
    can_use_13 = not device.is_gpu or (device.capability >= 75 and device.driver >= (13, 0))
    majors = (13, 12) if can_use_13 else (12,)
    for major in majors:
        for root in _roots(pythons):
            for folder in ("lib", "lib64", "extras/CUPTI/lib64"):
                if os.path.isfile(path := root / folder / f"libcupti.so.{major}"):
                    return path
    raise UnavailableError(f"CUPTI was not found; pip install {_CUPTI_PACKAGES[majors[0]]}")


def find_disassemblers(pythons: Sequence[str] = ()) -> list[str]:
    """Each version reads only some architectures."""
    paths = ["nvdisasm", *(str(root / "bin/nvdisasm") for root in _roots(pythons))]
    if found := list(dict.fromkeys(filter(None, map(shutil.which, paths)))):
        return found
    raise UnavailableError(f"nvdisasm was not found; {HOW_TO_GET_NVDISASM}")


def find_profiler() -> str:
    paths = ["ncu", *(str(root / "bin/ncu") for root in _roots(()))]
    if found := next(filter(None, map(shutil.which, paths)), None):
        return found
    raise UnavailableError("ncu was not found; install Nsight Compute, which the CUDA toolkit has")


def limits_of(device: Device) -> GpuLimits:
    handle = cuda.get("cuDeviceGet", device.index)
    return GpuLimits(*(cuda.get("cuDeviceGetAttribute", n, handle) for n in _LIMIT_ATTRIBUTES))


def _roots(pythons: Sequence[str]) -> list[Path]:
    """Folders that are laid out like a toolkit."""
    packages = [Path(folder) for folder in sys.path]
    for python in pythons:
        packages += Path(python).parent.parent.glob("lib/python*/site-packages")
    roots = [root for folder in packages for root in sorted(folder.glob("nvidia/*"))]
    roots += map(Path, filter(None, map(os.environ.get, ("CUDA_PATH", "CONDA_PREFIX"))))
    roots += sorted(Path("/usr/local").glob("cuda*"), reverse=True)
    return [*roots, *(folder / "triton/backends/nvidia" for folder in packages)]
