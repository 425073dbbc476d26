"""Presents the harness's buffers to a subject as NumPy, CuPy or PyTorch arrays."""

import ctypes
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from copyhunt.model.case import Array
from copyhunt.model.dtypes import numpy_dtype
from copyhunt.model.layout import Bytes, Layout, byte_strides
from copyhunt.runners.child.memory.host import bytes_at
from copyhunt.runners.child.protocol import Library
from copyhunt.runners.machine import cuda_driver as cuda
from copyhunt.runners.operators.canaries import UNWRITTEN_BYTE
from copyhunt.runners.operators.conversion import is_tensor, leaves

Arguments = list[Any]

_M_PERTURB = -6  # unless it is 0, malloc fills with the complement of its low byte
_KEPT_BLOCK_BYTES, _KEPT_BLOCKS_OF_A_SIZE = 1024, 7  # the limits of NumPy's own cache
_SPARE_BLOCKS = (1 << 20, 1 << 20, 32 << 20)  # in PyTorch's pools of small and of large blocks
_MOST_POOLED_BYTES = 1 << 30


class Stream(NamedTuple):
    """One that does not wait for the default stream, nor hold it up."""

    handle: int
    as_current: Callable[[], AbstractContextManager[object]]


class NumpyArrays:
    def arguments(self, layout: Layout, addresses: list[int]) -> Arguments:
        buffers = [self._buffer(*place) for place in zip(addresses, layout.sizes, strict=True)]
        arrays = [
            self._view(buffers[layout.buffer_of[index]], array)
            if array.elements
            else self._empty(array)
            for index, array in enumerate(layout.arrays)
        ]
        return layout.case.bind(arrays)

    @contextmanager
    def poisoning(self, byte: int = UNWRITTEN_BYTE) -> Iterator[None]:
        """In here, new memory is full of NaN, and so cannot hold a right result by chance."""
        _poison_numpys_kept_blocks(byte)
        mallopt = getattr(ctypes.CDLL(None), "mallopt", lambda *_: 0)  # which only glibc has
        mallopt(_M_PERTURB, 0x1FF - byte)
        try:
            yield
        finally:
            mallopt(_M_PERTURB, 0)

    def mark_changed(self, arguments: Arguments) -> None:
        """After we have written to their memory, which a sound cache may have to be told of."""

    def span(self, array: Any) -> tuple[int, int] | None:
        """The address and size of the device memory that a returned array lies in."""
        return None

    def capture(self, work: Callable[[], object]) -> Callable[[], object]:
        """Records the work in a CUDA graph, and returns what replays it."""
        raise NotImplementedError("there are no CUDA graphs on the host")

    def new_stream(self) -> Stream:
        raise NotImplementedError("there are no streams on the host")

    def _buffer(self, address: int, size: int) -> Any:
        return bytes_at(address, size)

    def _view(self, buffer: Any, array: Array) -> Any:
        dtype, offset = numpy_dtype(array.dtype), array.first * array.itemsize
        return np.ndarray(array.shape, dtype, buffer, offset, byte_strides(array))

    def _empty(self, array: Array) -> Any:
        return np.empty(array.shape, numpy_dtype(array.dtype))


class CupyArrays(NumpyArrays):
    def __init__(self) -> None:
        self._cupy = sys.modules["cupy"]

    def capture(self, work: Callable[[], object]) -> Callable[[], object]:
        with self._cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            work()
            return stream.end_capture().launch  # type: ignore[no-any-return]

    def new_stream(self) -> Stream:
        stream = self._cupy.cuda.Stream(non_blocking=True)
        return Stream(stream.ptr, lambda: stream)

    @contextmanager
    def poisoning(self, byte: int = UNWRITTEN_BYTE) -> Iterator[None]:
        allocate = self._cupy.cuda.get_allocator()

        def poisoned(size: int) -> Any:
            memory = allocate(size)
            _poison(memory.ptr, size, byte)
            cuda.call("cuCtxSynchronize")  # the subject may be about to use it on any stream
            return memory

        with self._cupy.cuda.using_allocator(poisoned):
            yield

    def span(self, array: Any) -> tuple[int, int] | None:
        if not isinstance(array, self._cupy.ndarray):
            return None
        return _span(array.data.ptr, array.shape, array.strides, array.itemsize)

    def _buffer(self, address: int, size: int) -> Any:
        return self._cupy.cuda.UnownedMemory(address, size, None, 0)

    def _view(self, buffer: Any, array: Array) -> Any:
        pointer = self._cupy.cuda.MemoryPointer(buffer, array.first * array.itemsize)
        strides = byte_strides(array) if array.strides else None
        return self._cupy.ndarray(array.shape, numpy_dtype(array.dtype), pointer, strides)

    def _empty(self, array: Array) -> Any:
        # CuPy allocates only the dtypes that it computes with, but wraps memory in any.
        return self._cupy.ndarray(array.shape, numpy_dtype(array.dtype), self._cupy.cuda.alloc(0))


class TorchArrays(NumpyArrays):
    def __init__(self, on_gpu: bool) -> None:
        self._torch = sys.modules["torch"]
        self._device = "cuda" if on_gpu else "cpu"

    def capture(self, work: Callable[[], object]) -> Callable[[], object]:
        graph = self._torch.cuda.CUDAGraph()
        with self._torch.cuda.graph(graph):
            work()
        return graph.replay  # type: ignore[no-any-return]

    def new_stream(self) -> Stream:
        stream = self._torch.cuda.Stream()
        return Stream(stream.cuda_stream, partial(self._torch.cuda.stream, stream))

    @contextmanager
    def poisoning(self, byte: int = UNWRITTEN_BYTE) -> Iterator[None]:
        """On a GPU it fills the pool's free blocks, having made sure that there are some."""
        if self._device == "cpu":
            with super().poisoning(byte):
                yield
            return
        torch = self._torch
        if torch.cuda.get_allocator_backend() != "native":
            # Its blocks cannot be listed, but those that were just freed are likely to be reused.
            spare = [torch.empty(size, dtype=torch.uint8, device="cuda") for size in _SPARE_BLOCKS]
            for block in spare:
                _poison(block.data_ptr(), block.numel(), byte)
            del spare, block
            yield
            return
        if torch.cuda.memory_reserved() > _MOST_POOLED_BYTES:
            torch.cuda.empty_cache()
        spare = [torch.empty(size, dtype=torch.uint8, device="cuda") for size in _SPARE_BLOCKS]
        del spare
        for segment in torch.cuda.memory_snapshot():
            address = segment["address"]
            for block in segment["blocks"]:
                if block["state"] == "inactive":
                    _poison(address, block["size"], byte)
                address += block["size"]
        yield

    def mark_changed(self, arguments: Arguments) -> None:
        for tensor in filter(is_tensor, leaves(arguments)):
            self._torch.autograd.graph.increment_version(tensor)

    def span(self, array: Any) -> tuple[int, int] | None:
        if not (is_tensor(array) and array.is_cuda):
            return None
        strides = [step * array.element_size() for step in array.stride()]
        return _span(array.data_ptr(), array.shape, strides, array.element_size())

    def _buffer(self, address: int, size: int) -> Any:
        # Views share one storage, since that is how PyTorch notices an overlap.
        if self._device == "cpu":
            return self._torch.from_numpy(bytes_at(address, size)).untyped_storage()
        interface = {"version": 2, "data": (address, False), "shape": (size,), "typestr": "|u1"}
        memory = SimpleNamespace(__cuda_array_interface__=interface)
        return self._torch.as_tensor(memory, device="cuda").untyped_storage()

    def _view(self, buffer: Any, array: Array) -> Any:
        tensor = self._empty(Array(array.dtype, (0,)))
        tensor.set_(buffer, array.first, array.shape, array.steps)
        tensor = tensor.conj() if array.conjugate else tensor
        return self._torch._neg_view(tensor) if array.negative else tensor

    def _empty(self, array: Array) -> Any:
        if not hasattr(self._torch, array.dtype):
            raise NotImplementedError(f"this version of PyTorch has no {array.dtype}")
        dtype = getattr(self._torch, array.dtype)
        return self._torch.empty(array.shape, dtype=dtype, device=self._device)


def _poison_numpys_kept_blocks(byte: int) -> None:
    """NumPy hands out small blocks again without malloc, and one may hold a reference's result."""
    copies = [array.copy() for array in _one_for_each_kept_block(byte)]
    del copies


@cache
def _one_for_each_kept_block(byte: int) -> list[Bytes]:
    longest = np.full(_KEPT_BLOCK_BYTES, byte, np.uint8)
    return [longest[:size] for size in range(1, _KEPT_BLOCK_BYTES)] * _KEPT_BLOCKS_OF_A_SIZE


def _poison(address: int, size: int, byte: int) -> None:
    if size:
        cuda.call("cuMemsetD8Async", address, byte, size, 0)


def _span(
    first: int, shape: Sequence[int], strides: Sequence[int], itemsize: int
) -> tuple[int, int] | None:
    if 0 in shape:
        return None
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    return first + sum(min(0, reach) for reach in reaches), sum(map(abs, reaches)) + itemsize


def arrays_for(library: Library, on_gpu: bool) -> NumpyArrays:
    if library == "torch":
        return TorchArrays(on_gpu)
    return CupyArrays() if library == "cupy" else NumpyArrays()
