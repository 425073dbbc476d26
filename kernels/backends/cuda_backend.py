"""Launches the kernel through CuPy, and moves bytes between devices."""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ..arrays.streams import CurrentStream, load_cupy
from ..arrays.view import HOST
from ..planning.geometry import THREADS
from ..planning.pairs import Pair
from ..planning.table import Table
from ..planning.variant import Variant, kernel_files
from .cuda_driver import on_device, preparing, primary_context
from .cuda_memory import DeviceMemory
from .nvrtc import Nvrtc, choose_compiler

_FIRST_COPIES_BYTES = 512  # sizeof(FirstCopies) in csrc/foreach_copy.cu
_FIRST_WITH_LARGE_ARGUMENTS = (12, 1)

# Never unloaded, even if two threads loaded the same one, as launches hold only handles.
_modules: list[object] = []


class _Parameters:
    """The kernel's three parameters, and the array of pointers to them that the driver takes."""

    def __init__(self, copies: int, axes: int, table: NDArray[np.uint8]) -> None:
        first = ctypes.create_string_buffer(
            table[:_FIRST_COPIES_BYTES].tobytes(), _FIRST_COPIES_BYTES
        )
        self._values = (ctypes.c_uint64(copies), ctypes.c_uint64(axes), first)
        self._pointers = (ctypes.c_void_p * 3)(*map(ctypes.addressof, self._values))
        self.address = ctypes.addressof(self._pointers)


class CudaBackend:
    """Owns one schedule's memory on one GPU."""

    def __init__(self, device: int, current_stream: CurrentStream, arch: int) -> None:
        self._device = device
        self._current_stream = current_stream
        self._arch = arch
        self._memory = DeviceMemory(device, current_stream)

    def allocate(self, nbytes: int) -> int:
        return self._memory.allocate(nbytes)

    def prepare(self, table: Table) -> Callable[[], None]:
        driver = load_cupy().cuda.driver
        kernel, context = load_kernel(table.variant, self._device, self._arch)
        copies = self._memory.upload(table.data)
        parameters = _Parameters(copies, copies + table.axes_offset, table.data)
        configuration = (table.blocks, 1, 1, THREADS, 1, 1, 0)

        def launch() -> None:
            if driver.ctxGetCurrent() == context:
                driver.launchKernel(kernel, *configuration, self._stream(), parameters.address, 0)
            else:
                with on_device(self._device):
                    driver.launchKernel(
                        kernel, *configuration, self._stream(), parameters.address, 0
                    )

        return launch

    def prepare_transfer(self, copy: Pair, peer: "CudaBackend | None") -> Callable[[], None]:
        """A plain copy between this GPU and the host, or to this GPU from `peer`."""
        runtime = load_cupy().cuda.runtime
        dst, src = copy

        def transfer() -> None:
            if peer:
                self._wait_for(peer)
            with on_device(self._device):
                stream = self._stream()
                runtime.memcpyAsync(
                    dst.address, src.address, src.nbytes, runtime.memcpyDefault, stream
                )
                if HOST in (dst.device, src.device):
                    runtime.streamSynchronize(stream)  # the host may touch its array at once
            if peer:
                peer._wait_for(self)

        return transfer

    def _stream(self) -> int:
        stream = self._current_stream(self._device)
        self._memory.note_use(stream)
        return stream.handle

    def _wait_for(self, other: "CudaBackend") -> None:
        cuda = load_cupy().cuda
        with on_device(other._device):
            event = cuda.Event(disable_timing=True)
            cuda.runtime.eventRecord(event.ptr, other._stream())
        with on_device(self._device):
            cuda.runtime.streamWaitEvent(self._stream(), event.ptr)


@cache
def load_kernel(
    variant: Variant, device: int, arch: int, *, argument_slots: int = 0
) -> tuple[int, int]:
    """The kernel's handle and its context. `arch` is such as 70, or 0 for the GPU's own."""
    compiler, target = _compiler_for(device, arch)
    code = compiler.build(variant.source(argument_slots=argument_slots), kernel_files(), target)
    with preparing(device):
        module = load_cupy().cuda.Module()
        module.load_file(str(code))
        _modules.append(module)
        return module.get_function("foreach_copy").ptr, primary_context(device)


def takes_large_arguments(device: int, arch: int) -> bool:
    """Whether a kernel may have 32 KB of them, and not just 4."""
    compiler, _ = _compiler_for(device, arch)
    return min(compiler.version, _driver_version()) >= _FIRST_WITH_LARGE_ARGUMENTS


def _compiler_for(device: int, arch: int) -> tuple[Nvrtc, str]:
    gpu = int(load_cupy().cuda.Device(device).compute_capability)
    return choose_compiler(gpu, arch or gpu, _driver_version())


def _driver_version() -> tuple[int, int]:
    return divmod(int(load_cupy().cuda.runtime.driverGetVersion()) // 10, 100)  # 12040 is 12.4
