"""Compiled kernels.

They release the GIL and run on plain threads. Unlike numba's own parallel loops, these are safe
under fork and under callers' threads, and they compile several times faster.
"""

import functools
import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.compiler import Compiler

Function = TypeVar("Function", bound=Callable[..., Any])
_DEFINES_KERNELS = re.compile(rb"@(\w+\.)?(kernel|inner|leaf|overload)\b")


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
        pipeline_class=_AnnouncingCompiler,
        **options,
    )(function)
    # With no folder to write to, neither the package's nor the user's, each run compiles anew.
    with suppress(RuntimeError):
        compiled.enable_caching()
        # Numba watches only a kernel's own file, but the code holds its callees' from others.
        index = compiled._cache._cache_file
        index._source_stamp = index._source_stamp, _digest(function.__module__.split(".")[0])
    return compiled


@functools.cache
def _digest(package: str) -> str:
    """Return a hash of all the files of a package that define kernels."""
    folders = getattr(sys.modules.get(package), "__path__", ())
    sources = (path.read_bytes() for f in folders for path in sorted(Path(f).rglob("*.py")))
    return hashlib.sha256(b"".join(filter(_DEFINES_KERNELS.search, sources))).hexdigest()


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


class _AnnouncingCompiler(Compiler):
    """Numba's compiler, which also says why the first run pauses. Only our kernels use it."""

    def compile_extra(self, function: Any) -> Any:
        _announce()
        return super().compile_extra(function)


@functools.cache
def _announce() -> None:
    print("Compiling kernels. Later runs will skip this.", file=sys.stderr, flush=True)
