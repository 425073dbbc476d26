"""Turns validated pairs into a sequence of launches, compiled and ready to run."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from .arrays.dtypes import drops_imaginary_part
from .arrays.streams import CurrentStream
from .arrays.view import HOST, device_name
from .backends.cuda_backend import CudaBackend
from .backends.host_backend import HostBackend
from .planning.geometry import geometry_of
from .planning.ordering import assign_waves
from .planning.pairs import Pair
from .planning.steps import Steps, steps_for
from .planning.table import build_table
from .planning.variant import Variant, body_of


class Schedule:
    """Knows addresses only: whoever runs it must keep the arrays alive."""

    def __init__(self, pairs: list[Pair], current_stream: CurrentStream, arch: int) -> None:
        self.launches = 0
        self.table_bytes = 0
        self.has_temporaries = False
        self.drops_imaginary_parts = any(
            drops_imaginary_part(src.dtype, dst.dtype) for dst, src in pairs
        )
        self._pairs = pairs
        self._host = HostBackend()
        devices = {view.device for pair in pairs if 0 not in pair.dst.shape for view in pair}
        self._gpus = {gpu: CudaBackend(gpu, current_stream, arch) for gpu in devices - {HOST}}
        self._actions: list[Callable[[], None]] = []
        self._launch_of: dict[tuple[int, int], tuple[int, Variant]] = {}

        self._steps = [steps_for(pair, self._allocate) for pair in pairs]
        copies = [copy for steps in self._steps for copy in steps.copies]
        self._waves = assign_waves(copies)
        groups: dict[tuple[int, int, int], list[Pair]] = defaultdict(list)
        for wave, copy in zip(self._waves, copies, strict=True):
            groups[wave, copy.dst.device, copy.src.device].append(copy)
        for (wave, dst_device, src_device), group in sorted(groups.items()):
            if dst_device == src_device:
                self._add_launch(wave, dst_device, group)
            else:
                self._add_transfers(dst_device, src_device, group)

    def run(self) -> None:
        for action in self._actions:
            action()

    def explain(self) -> Iterator[str]:
        last_copy = -1
        for index, ((dst, src), steps) in enumerate(zip(self._pairs, self._steps, strict=True)):
            last_copy += len(steps.copies)
            route = self._describe(steps, last_copy) if steps.copies else f"skipped: {steps.remark}"
            yield f"pair {index}: {src.dtype.name}>{dst.dtype.name} {dst.shape}: {route}"

    def _describe(self, steps: Steps, last_copy: int) -> str:
        copy = steps.copies[-1]
        where = device_name(copy.dst.device)
        if copy.dst.device != copy.src.device:
            return f"transfer: it crosses from {device_name(copy.src.device)} to {where}"
        wave = self._waves[last_copy]
        launch, variant = self._launch_of[wave, copy.dst.device]
        geometry = geometry_of(copy)
        is_specialised = body_of(copy, geometry) in variant.specialised
        waits = "after an earlier pair that uses the same memory" if wave else ""
        parts = (
            f"{geometry.route.name.lower()}: {geometry.reason}",
            "specialised code" if is_specialised else "run-time dtype switch",
            f"launch {launch} on {where}",
            steps.remark or waits,
        )
        return "; ".join(filter(None, parts))

    def _allocate(self, device: int, nbytes: int) -> int:
        self.has_temporaries = True
        return self._backend(device).allocate(nbytes)

    def _backend(self, device: int) -> HostBackend | CudaBackend:
        return self._host if device == HOST else self._gpus[device]

    def _add_launch(self, wave: int, device: int, copies: Sequence[Pair]) -> None:
        table = build_table(copies)
        self._actions.append(self._backend(device).prepare(table))
        self.launches += 1
        self.table_bytes += table.data.nbytes
        self._launch_of[wave, device] = (self.launches, table.variant)

    def _add_transfers(self, dst_device: int, src_device: int, copies: Sequence[Pair]) -> None:
        gpu = self._gpus[src_device if dst_device == HOST else dst_device]
        peer = None if HOST in (dst_device, src_device) else self._gpus[src_device]
        self._actions += [gpu.prepare_transfer(copy, peer) for copy in copies]
