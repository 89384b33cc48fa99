"""Compiled kernels, and the threads that run them.

Kernels release the GIL and run on plain threads. Unlike numba's own parallel loops, these are
safe under fork and under callers' threads, and they compile several times faster.
"""

import collections
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numba
import numpy as np
from threadpoolctl import ThreadpoolController

from mgraph.errors import check_whole

Item = TypeVar("Item")
Output = TypeVar("Output")
Function = TypeVar("Function", bound=Callable[..., Any])

_threads: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("threads", default=None)


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code on disk."""
    # Reassociation lets sums use SIMD. The other fast-math flags would break NaN.
    flags = {"reassoc", "contract"}
    return numba.njit(cache=True, nogil=True, fastmath=flags, error_model="numpy")(function)


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Within the block, `in_parallel` uses `n_jobs` threads; None or -1 means every core."""
    count = numba.config.NUMBA_NUM_THREADS if n_jobs is None or n_jobs == -1 else n_jobs
    check_whole("n_jobs", count, 1)
    pool = ThreadPoolExecutor(count)
    token = _threads.set((pool, count))
    try:
        # BLAS's idle threads spin, which would take the cores from ours.
        with _blas().limit(limits=1, user_api="blas"):
            yield
    finally:
        _threads.reset(token)
        pool.shutdown(cancel_futures=True)


def thread_count() -> int:
    current = _threads.get()
    return current[1] if current else 1


def in_parallel(function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
    """Map on all threads. The caller works too, so a short job never waits for one to wake."""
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

    helpers = []
    if current := _threads.get():
        pool, count = current
        helpers = [pool.submit(work) for _ in range(min(count, len(items)) - 1)]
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
