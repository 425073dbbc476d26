"""Calls a subject again and again on the very same arrays."""

import time
from contextlib import nullcontext
from dataclasses import dataclass
from math import inf

from copyhunt.model.case import Role
from copyhunt.model.layout import Bytes, Layout
from copyhunt.runners.child.arrays import Arguments, NumpyArrays
from copyhunt.runners.child.memory.base import Memory
from copyhunt.runners.child.subject import Subject
from copyhunt.runners.child.timer import Work
from copyhunt.runners.operators.base import Outcome
from copyhunt.runners.operators.conversion import on_host
from copyhunt.runners.operators.parts import WithReference

_FEWEST_REPEATS = 8  # past the warm-up after which a library may switch to a graph or a cache


@dataclass
class Calls:
    subject: Subject
    memory: Memory
    arrays: NumpyArrays
    layout: Layout
    base: int  # the address of the image
    arguments: Arguments
    work: Work
    _image: Bytes | None = None

    def fill(self, image: Bytes, *, keeps_workspaces: bool = True) -> None:
        """A workspace stays as the last call left it."""
        layout, memory = self.layout, self.memory
        kept = self._buffers("workspace") if keeps_workspaces and self._image is not None else []
        left = {n: memory.read(self.base + layout.starts[n], layout.sizes[n]).copy() for n in kept}
        memory.write(self.base, image)
        for number, contents in left.items():
            memory.write(self.base + layout.starts[number], contents)
        self.arrays.mark_changed(self.arguments)
        self._image = image

    def repeat(self, count: int, seconds: float = inf) -> None:
        """Each call gets the inputs that were filled in last."""
        assert self._image is not None
        deadline, layout = time.monotonic() + seconds, self.layout
        for done in range(count):
            if done >= _FEWEST_REPEATS and time.monotonic() > deadline:
                return
            for number in self._buffers("inout"):
                self.memory.write(
                    self.base + layout.starts[number], layout.buffer(self._image, number)
                )
            self.subject.run(self.work)

    def judged(self) -> Outcome:
        """One call, whose results cannot be right by chance."""
        with self.arrays.poisoning() if self._has_results else nullcontext():
            result = self.subject.run(self.work)
        return self.outcome_of(result)

    def outcome_of(self, result: object) -> Outcome:
        returned = on_host(result) if self._has_results else None
        return self.memory.read(self.base, self.layout.total), returned

    @property
    def _has_results(self) -> bool:
        return isinstance(self.subject.operator, WithReference)

    def _buffers(self, role: Role) -> list[int]:
        return [self.layout.buffer_of[index] for index in self.layout.with_role(role)]
