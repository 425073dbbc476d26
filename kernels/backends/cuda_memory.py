"""GPU memory for tables and temporaries, handled without ever waiting for the caller's stream."""

import weakref
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays.streams import CurrentStream, Stream, load_cupy
from .cuda_driver import preparing


@dataclass
class _Holdings:
    blocks: list[object] = field(default_factory=list)
    streams: dict[int, Stream] = field(default_factory=dict)
    last_uses: list[Any] | None = None  # an event on each stream, recorded after retirement


# A graph can be replayed at any later time, so what it captured is never freed.
_captured: dict[int, _Holdings] = {}
_retired_by_device: dict[int, deque[_Holdings]] = {}
_side_streams: dict[int, Any] = {}


class DeviceMemory:
    """Blocks that are freed once their owner is gone and the launches that use them are done."""

    def __init__(self, device: int, current_stream: CurrentStream) -> None:
        self._device = device
        self._current_stream = current_stream
        self._holdings = _Holdings()
        # A finalizer can run in the middle of a capture, so it must make no CUDA call.
        weakref.finalize(self, _retired(device).append, self._holdings)

    def allocate(self, nbytes: int) -> int:
        with preparing(self._device):
            # Freeing records events on the caller's streams, which would disturb a capture.
            if not _is_capturing(self._current_stream(self._device)):
                _free_retired(self._device)
            with _side_stream(self._device):
                block = load_cupy().cuda.alloc(nbytes)
        self._holdings.blocks.append(block)
        return int(block.ptr)

    def upload(self, data: NDArray[np.uint8]) -> int:
        """Waits for this transfer alone. The data is then valid on any stream and in any graph."""
        runtime = load_cupy().cuda.runtime
        address = self.allocate(data.nbytes)
        with preparing(self._device):
            side = _side_stream(self._device)
            kind = runtime.memcpyHostToDevice
            runtime.memcpyAsync(address, data.ctypes.data, data.nbytes, kind, side.ptr)
            side.synchronize()
        return address

    def note_use(self, stream: Stream) -> None:
        if _is_capturing(stream):
            _captured[id(self._holdings)] = self._holdings
        else:
            self._holdings.streams[stream.handle] = stream


def _is_capturing(stream: Stream) -> bool:
    return stream.handle != 0 and bool(load_cupy().cuda.runtime.streamIsCapturing(stream.handle))


def _free_retired(device: int) -> None:
    cuda, retired = load_cupy().cuda, _retired(device)
    for _ in range(len(retired)):
        try:
            holdings = retired.popleft()
        except IndexError:  # another thread got there first
            return
        if holdings.last_uses is None:
            if any(map(_is_capturing, holdings.streams.values())):
                retired.append(holdings)
                continue
            holdings.last_uses = [cuda.Event(disable_timing=True) for _ in holdings.streams]
            for event, handle in zip(holdings.last_uses, holdings.streams, strict=True):
                cuda.runtime.eventRecord(event.ptr, handle)
        if not all(event.done for event in holdings.last_uses):
            retired.append(holdings)


def _retired(device: int) -> deque[_Holdings]:
    return _retired_by_device.setdefault(device, deque())


def _side_stream(device: int) -> Any:
    if device not in _side_streams:  # setdefault, so that threads that race agree on one
        _side_streams.setdefault(device, load_cupy().cuda.Stream(non_blocking=True))
    return _side_streams[device]
