"""Compiled kernels, and the threads that run them.

Kernels release the GIL and run on plain threads. Unlike numba's own parallel loops, these are
safe under fork and under callers' threads, and they compile several times faster.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numba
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
    current = _threads.get()
    if current is None or current[1] == 1 or len(items) < 2:
        return [function(item) for item in items]
    return list(current[0].map(function, items))
