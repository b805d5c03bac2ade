"""Overlaps one stage with the next."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def read_ahead(items: Iterable[T], depth: int) -> Generator[T, None, None]:
    """Makes up to `depth` items ahead on another thread. Its errors are raised here, in order."""
    iterator = iter(items)
    worker = ThreadPoolExecutor(1)
    try:
        ahead = deque(worker.submit(next, iterator, None) for _ in range(depth))
        while (item := ahead.popleft().result()) is not None:
            ahead.append(worker.submit(next, iterator, None))
            yield item
    finally:
        worker.shutdown(cancel_futures=True)
        if isinstance(iterator, Generator):
            iterator.close()
