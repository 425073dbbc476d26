"""Runs a copy in this process, on arrays that are each allocated to their exact size."""

import warnings
from functools import cache

import pytest

from copyhunt.kernels import plan
from copyhunt.model.layout import Layout
from copyhunt.runners.checking.selection import inexpressible
from copyhunt.runners.child.arrays import arrays_for
from copyhunt.runners.child.memory.gpu import GpuMemory
from copyhunt.runners.child.memory.host import HostMemory
from copyhunt.runners.machine.devices import choose_device
from copyhunt.runners.operators.copy.reference.compare import find_faults
from copyhunt.runners.operators.copy.reference.images import expectation


def planned_copy(dsts, srcs):
    plan(dsts, srcs).run()


class Rig:
    def __init__(self, library, on_gpu):
        self.module = pytest.importorskip(library)
        self.library, self.on_gpu = library, on_gpu
        self.device = "cuda" if on_gpu else "cpu"
        self.memory = HostMemory(None)
        if on_gpu:
            self.memory = GpuMemory(str(choose_device("cuda:0").build_harness_kernels()))
        self._arrays = arrays_for(library, on_gpu)

    def can_run(self, case):
        return not inexpressible(case, self.library, on_gpu=self.on_gpu)

    def run(self, layout, image, copy=planned_copy):
        """Returns the image as the copy left it."""
        after = image.copy()
        with self.memory.place_buffers(layout, image, "exact", alignment=1) as addresses:
            with warnings.catch_warnings(action="ignore"):
                copy(*self._arrays.arguments(layout, addresses))
            self.memory.synchronize()
            for number, address in enumerate(addresses):
                layout.buffer(after, number)[:] = self.memory.read(address, layout.sizes[number])
        return after

    def faults(self, case, copy=planned_copy):
        layout = Layout(case)
        expected = expectation(case, layout)
        found = find_faults(layout, expected, self.run(layout, expected.before, copy))
        return [f"{case.name}: {fault.message}" for fault in found]


@cache
def rig_for(name):
    return Rig(name.partition("-")[0], on_gpu=name in ("cupy", "torch-cuda"))
