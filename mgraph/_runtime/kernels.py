"""Compiled kernels.

They release the GIL and run on plain threads. Unlike numba's own parallel loops, these are safe
under fork and under callers' threads, and they compile several times faster.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from mgraph._runtime.compiler import KernelCompiler
from mgraph._runtime.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: bool) -> Function:
    """Compile a function with numba on first use, and keep the machine code on disk.

    Use it as a decorator. The compiled function releases the GIL, so it can run on many
    threads.

    Parameters
    ----------
    function : callable
        A function of arrays and numbers that numba can compile.
    **options
        Further options for `numba.njit`.

    Returns
    -------
    callable
        The compiled function.
    """
    if numba.config.DISABLE_JIT:
        return _interpreted(function)
    # Reassociation lets sums use SIMD. The other fast-math flags would break NaN.
    flags = {"reassoc", "contract"}
    compiled = numba.njit(
        nogil=True,
        fastmath=flags,
        error_model="numpy",
        no_cfunc_wrapper=True,
        pipeline_class=KernelCompiler,
        **options,
    )(function)
    if not options.get("no_cpython_wrapper"):  # The others are kept as part of their callers.
        compiled._cache = KernelCache(function)
    return compiled


def inner(function: Function) -> Function:
    """A kernel that only kernels may call. With no entry from Python, it compiles more quickly."""
    return kernel(function, no_cpython_wrapper=True)


def leaf(function: Function) -> Function:
    """An inner kernel that allocates nothing, and so need not count references to its arrays."""
    return kernel(function, no_cpython_wrapper=True, _nrt=False)


def _interpreted(function: Function) -> Function:
    """The kernel as plain Python. Like compiled code, it overflows and divides by 0 in silence."""

    @functools.wraps(function)
    def quiet(*args: Any, **kwargs: Any) -> Any:
        with np.errstate(all="ignore"):
            return function(*args, **kwargs)

    return cast(Function, quiet)
