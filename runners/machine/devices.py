"""Finds the devices that this machine can run on."""

import ctypes
import logging
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import UUID

from copyhunt.kernels import CompileError
from copyhunt.kernels.backends.nvrtc import architecture_number, choose_compiler
from copyhunt.model.report import HOST, Target
from copyhunt.runners.machine import cuda_driver as cuda
from copyhunt.support.errors import InputError

log = logging.getLogger(__name__)

_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76
_OLDEST_CAPABILITY = 70
_HARNESS_SOURCE = Path(__file__).parents[1] / "csrc" / "harness.cu"
_REMEDIES = {
    cuda.STUB_LIBRARY: "take the toolkit's stubs folder off LD_LIBRARY_PATH",
    cuda.DRIVER_MISMATCH: "the driver's library and kernel module differ, so reboot the machine",
    cuda.COMPAT_NOT_SUPPORTED: "remove the cuda-compat libraries, or upgrade the driver",
}


class GpuError(Exception):
    """The machine has a driver, but no GPU that can be used."""


class MissingGpuError(InputError):
    """A GPU was asked for that the machine does not have."""


@dataclass(frozen=True)
class Device:
    target: Target
    index: int | None = None
    driver: tuple[int, int] = (0, 0)  # the newest CUDA version that the driver supports
    uuid: str | None = None
    memory_bytes: int = 0
    is_exclusive: bool = False  # in the compute mode EXCLUSIVE_PROCESS

    @property
    def is_gpu(self) -> bool:
        return self.index is not None

    @property
    def name(self) -> str:
        return f"cuda:{self.index}" if self.is_gpu else "host"

    @property
    def capability(self) -> int:
        return int((self.target.arch or "sm_0").removeprefix("sm_"))

    @property
    def is_mig_slice(self) -> bool:
        return (self.uuid or "").startswith("MIG-")

    @property
    def why_too_old(self) -> str | None:
        if not self.is_gpu or self.capability >= _OLDEST_CAPABILITY:
            return None
        return (
            f"{self.name} is a {self.target.label}, and sm_{_OLDEST_CAPABILITY} or newer is needed"
        )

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
        if self.why_too_old:
            raise CompileError(f"{self.why_too_old}: choose another GPU, or --device host")
        wanted = architecture_number(self.target.compiled_for or "")
        compiler, target = choose_compiler(self.capability, wanted, self.driver)
        return compiler.build(_HARNESS_SOURCE.read_text(), {}, target)


HOST_DEVICE = Device(HOST)


def find_gpus() -> list[Device]:
    """Raises GpuError if the driver fails, since a broken GPU must not pass for an absent one."""
    try:
        cuda.call("cuInit", 0)
        version = cuda.get("cuDriverGetVersion")
        driver = (version // 1000, version % 1000 // 10)
        return [_gpu(n, driver) for n in range(cuda.get("cuDeviceGetCount"))]
    except OSError:  # there is no driver
        return []
    except cuda.CudaError as error:
        if error.code == cuda.NO_DEVICE:
            return []
        remedy = _REMEDIES.get(error.code, "see what nvidia-smi and dmesg say")
        raise GpuError(f"{error}: {remedy}, or choose --device host") from error


def default_gpu(gpus: list[Device]) -> Device:
    return next((gpu for gpu in gpus if not gpu.why_too_old), gpus[0])


def choose_device(name: str | None, arch: str | None = None) -> Device:
    """`name` is host, cuda:N, or None for the first GPU if there is one."""
    match = re.fullmatch(r"host|cuda(?::(\d{1,4}))?", name or "cuda")
    if not match:
        raise InputError(f"{name!r} is neither host nor cuda:N", "device")
    gpus = [] if name == "host" else find_gpus()
    if name in (None, "host") and not gpus:
        if arch:
            raise MissingGpuError("an architecture can only be chosen on a GPU", "arch")
        return HOST_DEVICE
    if (index := int(match[1] or 0)) >= len(gpus):
        raise MissingGpuError(f"there is no {name}: {len(gpus)} GPUs were found", "device")
    gpu = gpus[index] if match[1] else default_gpu(gpus)
    if arch:
        gpu = replace(gpu, target=replace(gpu.target, compiled_for=arch))
        try:
            gpu.build_harness_kernels()
        except (ValueError, CompileError) as error:
            raise InputError(str(error), "arch") from error
    return gpu


def choose_devices(name: str | None, arch: str | None = None) -> list[Device]:
    """`name` may also be cuda:all, for every GPU that is new enough. With none, all is the host."""
    if name not in ("all", "cuda:all"):
        return [choose_device(name, arch)]
    gpus = find_gpus()
    if not gpus:
        return [choose_device(None if name == "all" else "cuda:0", arch)]
    if all(gpu.why_too_old for gpu in gpus):
        raise GpuError(f"{gpus[0].why_too_old}: choose --device host")
    chosen = []
    for gpu in gpus:
        if gpu.why_too_old:
            log.warning("%s, so it is left out", gpu.why_too_old)
        else:
            chosen.append(choose_device(gpu.name, arch))
    return chosen


def _gpu(index: int, driver: tuple[int, int]) -> Device:
    device = cuda.get("cuDeviceGet", index)
    name = ctypes.create_string_buffer(256)
    cuda.call("cuDeviceGetName", name, len(name), device)
    major = cuda.get("cuDeviceGetAttribute", _CAPABILITY_MAJOR, device)
    minor = cuda.get("cuDeviceGetAttribute", _CAPABILITY_MINOR, device)
    target = Target(name.value.decode(), f"sm_{major}{minor}", f"sm_{major}{minor}")
    memory = cuda.get("cuDeviceTotalMem_v2", device)
    return Device(target, index, driver, _uuid(device), memory, cuda.is_exclusive(device))


def _uuid(device: int) -> str:
    """As NVML writes it. Only _v2, from driver 470 on, tells the MIG slices of a GPU apart."""

    def ask(function: str) -> UUID:
        identity = ctypes.create_string_buffer(16)
        cuda.call(function, identity, device)
        return UUID(bytes=identity.raw)

    whole = ask("cuDeviceGetUuid")
    own = ask("cuDeviceGetUuid_v2") if cuda.has("cuDeviceGetUuid_v2") else whole
    return f"GPU-{own}" if own == whole else f"MIG-{own}"
