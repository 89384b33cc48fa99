"""The threads of a run, and how work is split among them."""

import collections
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numba
import numpy as np

from mgraph._runtime.blas import one_blas_thread
from mgraph._runtime.deadline import deadline
from mgraph._runtime.errors import OUT_OF_MEMORY, MGraphError, check_whole

Item = TypeVar("Item")
Output = TypeVar("Output")

WORK_PER_PIECE, MOST_PIECES = 300_000, 32
"""A job of fewer nanoseconds than this is not worth waking another thread for."""


@dataclass
class _Run:
    pool: ThreadPoolExecutor
    threads: int


_run: ContextVar[_Run | None] = ContextVar("run", default=None)


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Within the block, `in_parallel` uses `n_jobs` threads; None or -1 means every core."""
    count = numba.config.NUMBA_NUM_THREADS if n_jobs is None or n_jobs == -1 else n_jobs
    check_whole("n_jobs", count, 1)
    pool = ThreadPoolExecutor(count)
    token = _run.set(_Run(pool, count))
    try:
        with one_blas_thread(), deadline():
            yield
    except MemoryError as error:
        raise MGraphError(OUT_OF_MEMORY) from error
    finally:
        _run.reset(token)
        pool.shutdown(cancel_futures=True)


class cached(Generic[Output]):
    """Like `functools.cached_property`, without the lock that in Python 3.11 blocks threads."""

    def __init__(self, make: Callable[[Any], Output]) -> None:
        self.make, self.__doc__ = make, make.__doc__

    def __get__(self, owner: Any, _: type) -> Output:
        if owner is None:
            return self  # type: ignore[return-value]
        value = vars(owner)[self.make.__name__] = self.make(owner)
        return value


def thread_count() -> int:
    return run.threads if (run := _run.get()) else 1


def slices(count: int, work: float, least: int = 1) -> list[slice]:
    """Parts of a job of about `work` nanoseconds, the same for any number of threads."""
    halves = min(MOST_PIECES, math.sqrt(work / WORK_PER_PIECE) * 2) // 2
    pieces = max(1, min(count, max(least, 2 * int(halves))))
    return [slice(count * i // pieces, count * (i + 1) // pieces) for i in range(pieces)]


def in_parallel(
    function: Callable[[Item], Output], items: Sequence[Item], is_light: bool = False
) -> list[Output]:
    """Map on all threads. The caller works too, so a short job never waits for one to wake.

    Work that `is_light` is mostly Python. Threads would only fight over the GIL, so it gets one.
    """
    if is_light or (run := _run.get()) is None or min(run.threads, len(items)) < 2:
        return [function(item) for item in items]
    waiting = collections.deque(enumerate(items))
    outputs: dict[int, Output] = {}

    def work() -> None:
        try:
            while True:
                try:
                    index, item = waiting.popleft()
                except IndexError:
                    return
                outputs[index] = function(item)
        finally:
            waiting.clear()  # After an error or Ctrl-C, the others stop too.

    spare = range(min(run.threads, len(items)) - 1)
    helpers = [run.pool.submit(copy_context().run, work) for _ in spare]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [outputs[index] for index in range(len(items))]


def gram(rows: np.ndarray) -> np.ndarray:
    """`rows @ rows.T` on all threads, in tiles that do not depend on how many there are."""
    count = 1 if len(rows) < 64 else 2 + len(rows) // 512
    bands = [slice(len(rows) * i // count, len(rows) * (i + 1) // count) for i in range(count)]
    products = np.empty((len(rows), len(rows)))

    def fill(tile: tuple[slice, slice]) -> None:
        a, b = tile
        products[a, b] = rows[a] @ rows[b].T
        products[b, a] = products[a, b].T

    in_parallel(fill, [*itertools.combinations(bands, 2), *zip(bands, bands, strict=True)])
    return products
