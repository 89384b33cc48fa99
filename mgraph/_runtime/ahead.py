"""Compiling a later stage's kernels in a second process, while this one compiles the earlier.

Numba compiles on one thread. The second process only fills the cache on disk, so if it cannot
start, or fails, this one compiles those kernels as usual.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numba

from mgraph._runtime.kernel_cache import KernelCache
from mgraph._runtime.threads import thread_count

_PROGRAM = """
import gc, os, sys
gc.disable()
sys.path[:] = sys.argv[1:]
from {module} import {name}
{name}()
os._exit(0)
"""


@contextmanager
def compiling_ahead(rehearsal: Callable[[], None], kernels: Sequence[Any]) -> Iterator[None]:
    """If the `kernels` were never compiled, let another process call their `rehearsal`.

    Within the block, a first call of one of them waits for that process.
    """
    with ExitStack() as at_end:
        if wanted := _never_compiled(kernels):
            with suppress(OSError):
                process = at_end.enter_context(_start(rehearsal))
                at_end.callback(process.kill)
                for cache in wanted:
                    cache.filler = process
        yield


def _never_compiled(kernels: Sequence[Any]) -> list[KernelCache]:
    """The caches that a second process could fill."""
    if numba.config.DISABLE_JIT or thread_count() < 2 or not kernels or kernels[-1].overloads:
        return []
    # In a frozen or an embedding application, the executable is that application.
    if not Path(sys.executable or "").name.lower().startswith("python"):
        return []
    return [k._cache for k in kernels if k._cache.is_empty() and k._cache.filler is None]


def _start(rehearsal: Callable[[], None]) -> subprocess.Popen[bytes]:
    program = _PROGRAM.format(module=rehearsal.__module__, name=rehearsal.__name__)
    settings = {"NUMBA_CACHE_DIR": str(numba.config.CACHE_DIR), "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.Popen(
        [sys.executable, "-c", program, *map(str, sys.path)],
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
