"""Times foreach_copy beside the memcpy limit, PyTorch and CuPy, on one GPU, in one run.

Each workload has a process of its own, so that torch.compile works on all of them at once.
They are then measured one after another. As gradients are, the sources of each one-shot call
are new arrays at new addresses.
"""

import argparse
import json
import multiprocessing
import signal
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import cupy
import torch

from copyhunt.config.workloads import MODELS, timed_cases
from copyhunt.kernels import foreach_copy, plan
from copyhunt.model.case import Array, CopyCase
from copyhunt.model.dtypes import numpy_dtype
from copyhunt.model.layout import round_up
from copyhunt.runners.child.builtin import cupy_loop
from copyhunt.runners.child.memory.gpu import GpuMemory
from copyhunt.runners.child.timer import GpuStopwatch, Work, take_samples
from copyhunt.runners.machine import cuda_driver as cuda
from copyhunt.runners.machine.devices import choose_device

PEERS = ("torch", "torch.compile", "cupy-loop")
_PASSES = 9  # the contenders take turns, so that drift touches all alike
_ALIGNMENT = 512  # of PyTorch's allocator
_MOST_RENEWALS = 2000

Row = dict[str, Any]


def tensors_for(case: CopyCase) -> tuple[list[Any], list[Any]]:
    """Allocated one by one from PyTorch's pool, as a model's parameters are."""
    ends: dict[str | None, int] = {array.buffer: array.end for array in case.arrays}
    shared: dict[str, Any] = {}

    def tensor(array: Array) -> Any:
        dtype = getattr(torch, array.dtype)
        if array.buffer is None:
            return torch.empty_strided(
                array.shape, array.steps, dtype=dtype, device="cuda"
            ).normal_()
        if array.buffer not in shared:
            shared[array.buffer] = torch.randn(ends[array.buffer], dtype=dtype, device="cuda")
        return shared[array.buffer].as_strided(array.shape, array.steps, array.first)

    return [tensor(pair.dst) for pair in case.pairs], [tensor(pair.src) for pair in case.pairs]


class NewSources:
    """Views like the sources, which move on through one buffer each time that they are renewed."""

    def __init__(self, sources: list[Any]) -> None:
        starts = [0]
        for source in sources:
            starts.append(starts[-1] + round_up(source.nbytes, _ALIGNMENT))
        size = starts.pop() + _MOST_RENEWALS * _ALIGNMENT
        buffer = torch.randn(size // 2, dtype=torch.bfloat16, device="cuda")
        self._layouts = [
            (buffer.view(source.dtype), source.shape, source.stride(), start)
            for source, start in zip(sources, starts, strict=True)
        ]
        self._shift = 0
        self.tensors: list[Any] = []
        self.arrays: list[Any] = []

    def renew(self) -> None:
        self._shift += _ALIGNMENT
        self.tensors = [
            buffer.as_strided(shape, strides, (start + self._shift) // buffer.itemsize)
            for buffer, shape, strides, start in self._layouts
        ]

    def renew_for_cupy(self) -> None:
        self.renew()
        self.arrays = list(map(as_cupy, self.tensors))


def as_cupy(tensor: Any) -> Any:
    size = tensor.element_size()
    memory = cupy.cuda.UnownedMemory(tensor.data_ptr(), tensor.numel() * size, tensor, 0)
    dtype = numpy_dtype(str(tensor.dtype).removeprefix("torch."))
    strides = tuple(stride * size for stride in tensor.stride())
    return cupy.ndarray(tuple(tensor.shape), dtype, cupy.cuda.MemoryPointer(memory, 0), strides)


def memcpy_of(case: CopyCase) -> Work:
    """One device memcpy that reads and writes as many bytes in all."""
    src = torch.randint(0, 256, (case.bytes_moved // 2,), dtype=torch.uint8, device="cuda")
    dst = torch.empty_like(src)
    return lambda: cuda.call("cuMemcpyDtoDAsync_v2", dst.data_ptr(), src.data_ptr(), len(src), 0)


class _TooSlow(BaseException):
    """Not an Exception, which the compiler would catch."""


def compiled(dsts: list[Any], srcs: list[Any], seconds: int) -> Work | None:
    def give_up(*_: object) -> None:
        raise _TooSlow

    copy = torch.compile(lambda d, s: torch._foreach_copy_(d, s), dynamic=False)
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(seconds)
    try:
        copy(dsts, srcs)
    except _TooSlow:
        return None
    finally:
        signal.alarm(0)
    return lambda: copy(dsts, srcs)


def host_cost(watch: GpuStopwatch, renew: Work, work: Work) -> float:
    """How long the call takes to return."""
    times = []
    for _ in range(21):
        renew()
        watch.synchronize()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def prepare(name: str, options: argparse.Namespace) -> Callable[[], Row]:
    [case] = timed_cases([name])
    dsts, srcs = tensors_for(case)
    arrays = [list(map(as_cupy, tensors)) for tensors in (dsts, srcs)]
    planned = plan(dsts, srcs)
    new = NewSources(srcs)
    new.renew()
    new_calls = {
        "call": lambda: foreach_copy(dsts, new.tensors),
        "torch call": lambda: torch._foreach_copy_(dsts, new.tensors),
    }
    for work, sources in ((planned.run, srcs), (new_calls["call"], new.tensors)):
        work()
        if not all(torch.equal(d, s.to(d.dtype)) for d, s in zip(dsts, sources, strict=True)):
            raise AssertionError(f"{name}: wrong result")
    contenders: dict[str, Work | None] = {
        "limit": memcpy_of(case),
        "plan": planned.run,
        "repeated": lambda: foreach_copy(dsts, srcs),
        "torch": lambda: torch._foreach_copy_(dsts, srcs),
        "cupy-loop": lambda: cupy_loop(*arrays),
        **new_calls,
    }
    foreach_copy(*arrays)  # compiles its reader of CuPy's arrays
    try:
        cupy_loop(*arrays)
    except cupy.cuda.compiler.CompileException:
        print(f"{name}: CuPy cannot compile one of its casts", flush=True)
        contenders["cupy-loop"] = None
    if options.compile_seconds:
        contenders["torch.compile"] = compiled(dsts, srcs, options.compile_seconds)
    watch = GpuStopwatch(GpuMemory(str(choose_device("cuda:0").build_harness_kernels())))

    def sample(contender: str, work: Work) -> tuple[tuple[float, ...], ...]:
        restores = [new.renew] if contender in new_calls else []
        return take_samples(watch, work, samples=10, seconds=0.005, restores=restores)

    def measure() -> Row:
        passes = []
        for _ in range(_PASSES):
            passes.append({n: sample(n, w) for n, w in contenders.items() if w})
            contenders["cupy-loop"] = None  # it is so far behind that one pass will do
        row: Row = {"workload": name, "pairs": len(dsts), "launches": planned.launches}
        for column, kind in enumerate(("call", "device")):
            row[kind] = {
                n: 1e6 * median(t for p in passes if n in p for t in p[n][column])
                for n in passes[0]
            }
        row["host"] = {
            "torch tensors": 1e6 * host_cost(watch, new.renew, new_calls["call"]),
            "cupy arrays": 1e6
            * host_cost(watch, new.renew_for_cupy, lambda: foreach_copy(arrays[0], new.arrays)),
        }
        return row

    return measure


def _worker(name: str, options: argparse.Namespace, parent: Connection) -> None:
    torch.set_grad_enabled(False)  # as in an optimizer
    measure = prepare(name, options)
    parent.send("ready")
    parent.recv()
    parent.send(measure())
    parent.recv()  # tearing a context down would disturb the next measurement


def measure_all(names: list[str], options: argparse.Namespace) -> list[Row]:
    context = multiprocessing.get_context("spawn")
    workers = []
    for name in names:
        ours, theirs = context.Pipe()
        process = context.Process(target=_worker, args=(name, options, theirs))
        process.start()
        theirs.close()
        workers.append((process, ours))
    try:
        rows, ready = [], []
        for name, (_, connection) in zip(names, workers, strict=True):
            try:
                connection.recv()
                ready.append(connection)
            except EOFError:
                print(f"{name} failed and is left out", flush=True)
        for connection in ready:
            connection.send("measure")
            rows.append(connection.recv())
        return rows
    finally:
        for process, _ in workers:
            process.kill()


def print_tables(rows: list[Row]) -> None:
    def table(head: list[str], lines: list[list[object]]) -> None:
        for cells in (head, ["---"] * len(head), *lines):
            print(
                "|", " | ".join(f"{c:.1f}" if isinstance(c, float) else str(c) for c in cells), "|"
            )
        print()

    print("Device time, microseconds")
    table(
        ["Workload", "Pairs", "Limit", "Plan", "Plan / limit", "Call / limit", *PEERS],
        [
            [row["workload"], row["pairs"], t["limit"], t["plan"]]
            + [f"{t[ours] / t['limit']:.2f}" for ours in ("plan", "call")]
            + [t.get(peer, "-") for peer in PEERS]
            for row in rows
            for t in [row["device"]]
        ],
    )
    print("Call time, and the host cost of the call with new sources, microseconds")
    calls = ["Call", "torch", "Call / torch", "Repeated", "Plan"]
    table(
        ["Workload", *calls, "Host, tensors", "Host, CuPy", "30 + 1.5 a pair"],
        [
            [
                row["workload"],
                *(t["call"], t["torch call"], f"{t['call'] / t['torch call']:.2f}"),
                *(t["repeated"], t["plan"]),
                *row["host"].values(),
                30 + 1.5 * row["pairs"],
            ]
            for row in rows
            for t in [row["call"]]
        ],
    )
    for kind, ours, theirs in (("device", "plan", "torch"), ("call", "call", "torch call")):
        gain = geometric_mean(row[kind][theirs] / row[kind][ours] for row in rows)
        print(f"{kind} time, torch._foreach_copy_ over our {ours}, geometric mean: {gain:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(MODELS))
    parser.add_argument(
        "--compile-seconds", type=int, default=120, help="0 leaves torch.compile out"
    )
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    label = choose_device("cuda:0").target.label
    print(f"{label}, PyTorch {torch.__version__}, CuPy {cupy.__version__}\n", flush=True)
    rows = measure_all(arguments.workloads, arguments)
    print_tables(rows)
    if arguments.json:
        arguments.json.write_text(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main()
