"""Holding BLAS to one thread during a run, since its idle threads spin and take cores from ours.

Some builds of BLAS have one setting for each calling thread, and others one for the whole process.
Each run sets its own thread's. The shared one is set by the first of any overlapping runs, and
restored by the last.
"""

import functools
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_runs = 0
_shared_limit: Any = None


@contextmanager
def one_blas_thread() -> Iterator[None]:
    global _runs, _shared_limit
    with _lock:
        if _runs == 0:
            _shared_limit = _on_a_new_thread(_limit)
        _runs += 1
    try:
        with _limit():
            yield
    finally:
        with _lock:
            _runs -= 1
            if _runs == 0:
                _on_a_new_thread(_shared_limit.restore_original_limits)


@functools.cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


def _limit() -> Any:
    return _controller().limit(limits=1, user_api="blas")


def _on_a_new_thread(call: Callable[[], Any]) -> Any:
    """A change made from a thread that then ends can last only in the shared setting."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(call).result()
