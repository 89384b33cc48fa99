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
from typing import Any, TypeVar

import numba
from numba.core import event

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
    # Reassociation lets sums use SIMD. The other fast-math flags would break NaN.
    flags = {"reassoc", "contract"}
    compiled = numba.njit(
        nogil=True, fastmath=flags, error_model="numpy", no_cfunc_wrapper=True, **options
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


class _Announcer(event.Listener):
    """Says why the first run pauses."""

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("mgraph"):
            _announce()

    def on_end(self, ended: Any) -> None:
        pass


@functools.cache
def _announce() -> None:
    print("Compiling kernels. Later runs will skip this.", file=sys.stderr, flush=True)


event.register("numba:compile", _Announcer())
