"""Streams, graphs and transfers."""

import ctypes
import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from copyhunt.kernels import api, foreach_copy, plan
from copyhunt.runners.machine import cuda_driver as cuda
from tests.kernels.rigs import planned_copy, rig_for
from tests.paths import ROOT

pytestmark = pytest.mark.gpu


@pytest.fixture
def cupy():
    module = rig_for("cupy").module
    # Loading a kernel can wait for the device, so the ones that the tests use are loaded now.
    for copy, pairs in product((foreach_copy, planned_copy), (1, 50)):
        copy(list(module.zeros((pairs, 9), "f2")), list(module.ones((pairs, 9), "f4")))
    return module


@pytest.fixture
def torch(cupy):
    return rig_for("torch-cuda").module


@contextmanager
def held(stream):
    """Keeps a stream busy. If the block waits for it, the hold runs out after 20 s."""
    released = ctypes.c_int.from_address(cuda.get("cuMemHostAlloc", 4, 2))
    released.value = 0
    values = (ctypes.c_uint64 * 2)(ctypes.addressof(released), 20 * 10**9)
    pointers = (ctypes.c_void_p * 2)(ctypes.addressof(values), ctypes.addressof(values) + 8)
    cuda.call(
        "cuLaunchKernel",
        rig_for("cupy").memory.kernel("hold"),
        1,
        1,
        1,
        1,
        1,
        1,
        0,
        stream,
        pointers,
        0,
    )
    try:
        yield
    finally:
        released.value = 1


def test_cupys_current_stream_is_used_and_never_waited_for(cupy):
    dsts = [cupy.zeros(1000 + k, "f2") for k in range(50)]
    srcs = [cupy.ones(1000 + k, "f4") for k in range(50)]
    stream = cupy.cuda.Stream(non_blocking=True)
    cupy.cuda.Device().synchronize()
    with held(stream.ptr):
        for count in range(20, 51):  # each has a table of its own, dropped while its launch waits
            with stream:
                plan(dsts[count - 20 : count], srcs[count - 20 : count]).run()
                foreach_copy(dsts, srcs)
        assert not stream.done
        assert not dsts[0].get().any()
    stream.synchronize()
    assert all(dst.get().all() for dst in dsts)


def test_pytorchs_current_stream_is_used(torch):
    dst, src = torch.zeros(9, device="cuda").half(), torch.ones(9, device="cuda")
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with held(stream.cuda_stream):
        with torch.cuda.stream(stream):
            foreach_copy([dst], [src])
        assert not stream.query()
        assert not dst.cpu().any()
    stream.synchronize()
    assert dst.cpu().all()


def test_a_dlpack_array_is_told_the_stream_of_the_launch(cupy, torch):
    src, told = cupy.ones(9, "f4"), []

    def export(stream, **options):
        told.append(stream)
        return src.__dlpack__(stream=stream, **options)

    foreign = SimpleNamespace(__dlpack__=export, __dlpack_device__=src.__dlpack_device__)
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        foreach_copy([torch.empty(9, device="cuda")], [foreign])
    assert told == [stream.cuda_stream]


@pytest.mark.parametrize("copy", [foreach_copy, planned_copy])
def test_a_thread_without_a_context_is_left_without_one(cupy, copy):
    """Otherwise a program that works on GPU 1 would get a context on GPU 0."""
    dst, src = cupy.zeros(9, "f2"), cupy.ones(9, "f4")

    def context_after_copy():
        copy([dst], [src])
        return cupy.cuda.driver.ctxGetCurrent()

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(context_after_copy).result() == 0
    assert dst.all()


def test_a_gpu_needs_no_host_compiler(torch, tmp_path):
    program = (
        "import torch; from copyhunt.kernels import foreach_copy\n"
        "d = torch.zeros(3, device='cuda'); foreach_copy([d], [d.half() + 1])\n"
        "print(d.sum().item())"
    )
    env = {**os.environ, "PATH": "", "CXX": "", "COPYHUNT_KERNEL_CACHE": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", program], cwd=ROOT, env=env, capture_output=True)
    assert (result.stdout, b"no C++ compiler" in result.stderr) == (b"3.0\n", True)


@pytest.mark.parametrize("way", ["plan", "call", "call that is planned"])
def test_a_captured_graph_outlives_its_plan(torch, way):
    srcs = [torch.zeros(5000, device="cuda") for _ in range(40)]
    dsts = [torch.zeros(5000, device="cuda", dtype=torch.int16) for _ in srcs]
    times = 2 if way == "call that is planned" else 1  # the pairs then overlap
    work = (
        plan(dsts, srcs).run if way == "plan" else partial(foreach_copy, dsts * times, srcs * times)
    )
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    del work
    api._recent.clear()
    gc.collect()
    for _ in range(3):
        plan([torch.empty_like(dst) for dst in dsts], srcs).run()
    for number, src in enumerate(srcs):
        src.fill_(number)
    graph.replay()
    assert [int(dst[-1]) for dst in dsts] == list(range(40))


@pytest.mark.needs("g++")
def test_a_list_that_spans_the_host_and_a_gpu_keeps_its_order(cupy, torch):
    start = np.arange(24.0).reshape(4, 6)
    on_gpu, on_torch = cupy.zeros((6, 4), "f2"), torch.zeros((2, 6, 4), device="cuda")
    back, raw, last = np.zeros((4, 6), "i4"), cupy.zeros((4, 6)), np.zeros((4, 6))
    pinned = torch.full((4,), 3.0).pin_memory()
    foreach_copy(
        [on_gpu, on_torch[0], on_torch[1], back.T, raw, start, last],
        [start.T, on_gpu, pinned, on_torch[0], start, np.zeros(()), raw],
    )
    expected = np.arange(24).reshape(4, 6).tolist()
    assert (back.tolist(), last.tolist(), start.any()) == (expected, expected, False)
    assert on_torch[1].tolist() == [[3.0] * 4] * 6


def test_more_than_2_to_the_32_elements_on_the_strided_route(torch):
    if torch.cuda.mem_get_info()[0] < 10 << 30:
        pytest.skip("needs 10 GiB of free GPU memory")
    row = torch.arange(251, dtype=torch.uint8, device="cuda")
    dst = torch.zeros((2**32 // 251 + 2, 251), dtype=torch.uint8, device="cuda")
    foreach_copy([dst], [row])
    assert torch.equal(dst.amin(0), row)
    assert torch.equal(dst.amax(0), row)
