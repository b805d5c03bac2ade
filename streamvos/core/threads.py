"""Work on several threads, with results in order and few of them waiting."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice, repeat, takewhile
from threading import Barrier
from typing import TypeVar

import cv2

T = TypeVar("T")
R = TypeVar("R")

WORKERS = min(cv2.getNumberOfCPUs(), 8)
"""More would mostly wait for the interpreter, and each holds a picture."""


def parallel_map(
    work: Callable[[T], R], items: Iterable[T], pool: ThreadPoolExecutor | None = None, depth: int = WORKERS + 1
) -> Generator[R, None, None]:
    """As `map`, but up to `depth` items ahead. Errors are raised here, in order. The pool is shut down at the end."""
    pool = pool or ThreadPoolExecutor(WORKERS)
    ahead: deque[Future[R]] = deque()
    try:
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) > depth:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def prefetch(items: Iterable[T], depth: int) -> Generator[T, None, None]:
    """Makes the items themselves on another thread."""
    iterator = iter(items)
    made = parallel_map(lambda _: [*islice(iterator, 1)], repeat(None), ThreadPoolExecutor(1), depth)
    try:
        yield from (item for (item,) in takewhile(bool, made))
    finally:
        made.close()
        if isinstance(iterator, Generator):
            iterator.close()


def torch_thread_pool(count: int, threads_each: int) -> ThreadPoolExecutor:
    """torch keeps a thread count for each thread, but setting one also sets the default, which is put back."""
    import torch

    default, started, pool = torch.get_num_threads(), Barrier(count), ThreadPoolExecutor(count)

    def start(_: int) -> None:
        torch.get_num_threads()  # its first use in a thread applies the default
        torch.set_num_threads(threads_each)
        started.wait()

    list(pool.map(start, range(count)))
    torch.set_num_threads(default)
    return pool
