"""Finds the devices that this machine can run on."""

import ctypes
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import UUID

from copyhunt.errors import InputError
from copyhunt.kernels import CompileError
from copyhunt.kernels.nvrtc import architecture_number, choose_compiler
from copyhunt.report import HOST, Target
from copyhunt.runners import cuda_driver as cuda

_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76
_HARNESS_SOURCE = Path(__file__).parent / "csrc" / "harness.cu"


@dataclass(frozen=True)
class Device:
    target: Target
    index: int | None = None
    driver: tuple[int, int] = (0, 0)  # the newest CUDA version that the driver supports
    uuid: str | None = None
    memory_bytes: int = 0

    @property
    def is_gpu(self) -> bool:
        return self.index is not None

    @property
    def name(self) -> str:
        return f"cuda:{self.index}" if self.is_gpu else "host"

    @property
    def capability(self) -> int:
        return int((self.target.arch or "sm_0").removeprefix("sm_"))

    def environment(self) -> dict[str, str]:
        """What makes a child process see this device alone."""
        if self.index is None:
            return {"COPYHUNT_DEVICE": "host", "CUDA_VISIBLE_DEVICES": "", "COPYHUNT_ARCH": ""}
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        return {
            "COPYHUNT_DEVICE": "cuda",
            "CUDA_VISIBLE_DEVICES": visible.split(",")[self.index] if visible else str(self.index),
            "COPYHUNT_ARCH": self.target.compiled_for or "",
        }

    def build_harness_kernels(self) -> Path:
        """Compiles the harness's own kernels for the same architecture as the subject's."""
        wanted = architecture_number(self.target.compiled_for or "")
        compiler, target = choose_compiler(self.capability, wanted, self.driver[0])
        return compiler.build(_HARNESS_SOURCE.read_text(), {}, target)


HOST_DEVICE = Device(HOST)


def find_gpus() -> list[Device]:
    try:
        cuda.call("cuInit", 0)
        version = cuda.get("cuDriverGetVersion")
        driver = (version // 1000, version % 1000 // 10)
        return [_gpu(n, driver) for n in range(cuda.get("cuDeviceGetCount"))]
    except (OSError, cuda.CudaError):
        return []


def choose_device(name: str | None, arch: str | None = None) -> Device:
    """`name` is host, cuda:N, or None for the first GPU if there is one."""
    match = re.fullmatch(r"host|cuda(?::(\d{1,4}))?", name or "cuda")
    if not match:
        raise InputError(f"{name!r} is neither host nor cuda:N", "device")
    gpus = [] if name == "host" else find_gpus()
    if name in (None, "host") and not gpus:
        if arch:
            raise InputError("an architecture can only be chosen on a GPU", "arch")
        return HOST_DEVICE
    if (index := int(match[1] or 0)) >= len(gpus):
        raise InputError(f"there is no {name}: {len(gpus)} GPUs were found", "device")
    gpu = gpus[index]
    if arch:
        gpu = replace(gpu, target=replace(gpu.target, compiled_for=arch))
        try:
            gpu.build_harness_kernels()
        except (ValueError, CompileError) as error:
            raise InputError(str(error), "arch") from error
    return gpu


def choose_devices(name: str | None, arch: str | None = None) -> list[Device]:
    """`name` may also be all: every GPU, or the host if there is none."""
    if name != "all":
        return [choose_device(name, arch)]
    return [choose_device(gpu.name, arch) for gpu in find_gpus()] or [choose_device(None, arch)]


def _gpu(index: int, driver: tuple[int, int]) -> Device:
    device = cuda.get("cuDeviceGet", index)
    name = ctypes.create_string_buffer(256)
    cuda.call("cuDeviceGetName", name, len(name), device)
    major = cuda.get("cuDeviceGetAttribute", _CAPABILITY_MAJOR, device)
    minor = cuda.get("cuDeviceGetAttribute", _CAPABILITY_MINOR, device)
    target = Target(name.value.decode(), f"sm_{major}{minor}", f"sm_{major}{minor}")
    identity = ctypes.create_string_buffer(16)
    cuda.call("cuDeviceGetUuid", identity, device)
    memory = cuda.get("cuDeviceTotalMem_v2", device)
    return Device(target, index, driver, f"GPU-{UUID(bytes=identity.raw)}", memory)
