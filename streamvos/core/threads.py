"""Work on several threads, with results in order and few of them waiting."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice, repeat
from threading import Barrier

import cv2

WORKERS = min(cv2.getNumberOfCPUs(), 8)
"""More would mostly wait for the interpreter, and each holds a picture."""


def parallel_map[T, R](
    work: Callable[[T], R], items: Iterable[T], pool: ThreadPoolExecutor | None = None, depth: int = WORKERS + 1
) -> Generator[R]:
    """Maps `work` over items on a thread pool, up to `depth` items ahead of the caller.

    Results come in order, and so do errors, which are raised in the caller. The pool is shut down at the end.
    """
    pool = pool or ThreadPoolExecutor(WORKERS)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > depth:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def prefetch[T](items: Iterable[T], depth: int) -> Generator[T]:
    """Advances an iterable on another thread, up to `depth` items ahead of the caller. Closes it at the end."""
    iterator = iter(items)

    def fetch(_: None) -> list[T]:
        """Takes the next item as a list of one, which is empty at the end."""
        return list(islice(iterator, 1))

    fetches = parallel_map(fetch, repeat(None), ThreadPoolExecutor(1), depth)
    try:
        for fetched in fetches:
            if not fetched:
                return
            yield fetched[0]
    finally:
        fetches.close()
        if isinstance(iterator, Generator):
            iterator.close()


def torch_thread_pool(count: int, threads_each: int) -> ThreadPoolExecutor:
    """Starts a pool of `count` workers, in each of which torch uses `threads_each` threads.

    torch keeps a thread count for each thread, but setting one also sets the default, which is put back.
    """
    import torch

    default_threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(count)
    all_started = Barrier(count)  # so that no worker takes two of the calls

    def start_worker(_: int) -> None:
        torch.get_num_threads()  # its first use in a thread applies the default
        torch.set_num_threads(threads_each)
        all_started.wait()

    list(pool.map(start_worker, range(count)))
    torch.set_num_threads(default_threads)
    return pool
