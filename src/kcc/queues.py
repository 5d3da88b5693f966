"""Feed a pool from an endless source, in the terms of Python 3.12, which CUDA images have."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from itertools import islice


def batches[T](items: Iterable[T], size: int) -> Iterator[list[T]]:
    items = iter(items)
    while batch := list(islice(items, size)):
        yield batch


def map_ahead[J, T](
    pool: Executor, work: Callable[[J], T], jobs: Iterable[J], ahead: int
) -> Iterator[T]:
    """`pool.map` with a `buffersize`."""
    futures = (pool.submit(work, job) for job in jobs)
    waiting = deque(islice(futures, ahead))
    try:
        while waiting:
            waiting.extend(islice(futures, 1))
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()
