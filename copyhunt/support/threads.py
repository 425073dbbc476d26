"""Work in other threads: repeated in the background, or done side by side."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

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


def side_by_side(
    work: Callable[[T], R], items: Iterable[T], at_once: int, cancelled: threading.Event
) -> list[R]:
    """If one fails, `cancelled` is set, or its error would have to wait for all the others."""
    with ThreadPoolExecutor(at_once) as pool:
        try:
            return list(pool.map(work, items))
        except BaseException:
            cancelled.set()
            raise
