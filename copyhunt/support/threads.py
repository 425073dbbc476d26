"""Work that is repeated in the background."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Task = tuple[Callable[[], object], float]  # with the seconds to wait before each call


@contextmanager
def repeating(*tasks: Task, last_call_seconds: float | None = None) -> Iterator[None]:
    """Each task has a thread until the block ends, which waits for any call that is under way."""
    ended = threading.Event()

    def repeat(call: Callable[[], object], seconds: float) -> None:
        while not ended.wait(seconds):
            call()

    threads = [threading.Thread(target=repeat, args=task, daemon=True) for task in tasks]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        ended.set()
        for thread in threads:
            thread.join(last_call_seconds)
