"""Places a case's buffers in memory. Subclasses supply the host's or the GPU's primitives."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property

from copyhunt.model.layout import Bytes, Layout, round_up
from copyhunt.runners.child.protocol import Placement

_LASTING_BYTES = 32 << 20


class Memory(ABC):
    # A guarded buffer costs a mapping of its own. In longer lists, those at both ends get one.
    max_guarded: int

    @abstractmethod
    def allocate(self, size: int) -> AbstractContextManager[int]:
        """Exactly `size` bytes, straight from the allocator that a sanitizer watches."""

    @abstractmethod
    def map_between_guards(self, size: int) -> AbstractContextManager[tuple[int, int]]:
        """The start and end of at least `size` bytes with unmapped memory on both sides."""

    @abstractmethod
    def write(self, address: int, data: Bytes) -> None: ...

    @abstractmethod
    def read(self, address: int, size: int) -> Bytes: ...

    @abstractmethod
    def copy(self, dst: int, src: int, size: int) -> None: ...

    @abstractmethod
    def first_difference(self, address: int, size: int, period: Bytes) -> int | None:
        """Where the memory first differs from `period` repeated."""

    @abstractmethod
    def synchronize(self) -> None: ...

    @abstractmethod
    def plant(self, detector: str | None, address: int) -> None:
        """Commits the fault that `detector` looks for; for most, a read of `address`."""

    def fill(self, address: int, size: int, period: Bytes) -> None:
        filled = min(size, len(period))
        self.write(address, period[:filled])
        while filled < size:
            self.copy(address + filled, address, min(filled, size - filled))
            filled *= 2

    @contextmanager
    def room_for_image(self, size: int) -> Iterator[int]:
        """Most images fit one lasting block, as allocating is slow on a GPU."""
        if size > _LASTING_BYTES:
            with self.allocate(size) as address:
                yield address
        else:
            yield self._lasting[1]

    @cached_property
    def _lasting(self) -> tuple[ExitStack, int]:
        never_closed = ExitStack()
        return never_closed, never_closed.enter_context(self.allocate(_LASTING_BYTES))

    @contextmanager
    def place(self, size: int, placement: Placement) -> Iterator[int]:
        if placement in ("end", "start"):
            with self.map_between_guards(size) as (start, end):
                yield start if placement == "start" else end - size
        else:
            with self.allocate(size) as address:
                yield address

    @contextmanager
    def place_buffers(
        self, layout: Layout, image: Bytes, placement: Placement, alignment: int
    ) -> Iterator[list[int]]:
        """Gives each buffer a place of its own, and its contents from the image."""
        count = len(layout.sizes)
        limit = count if placement == "exact" else self.max_guarded // 2
        with ExitStack() as stack:
            addresses = [0] * count
            if count > 2 * limit:
                base = stack.enter_context(self.room_for_image(layout.total))
                self.write(base, image)
                addresses = layout.addresses(base)
            for number, size in enumerate(layout.sizes):
                if min(number, count - 1 - number) < limit:
                    room = round_up(size, alignment) if placement == "end" else size
                    addresses[number] = stack.enter_context(self.place(room, placement))
                    self.write(addresses[number], layout.buffer(image, number))
            self.synchronize()
            yield addresses
